#include "front_end.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>

namespace libtarget::compiler_plugin {
namespace {

constexpr const char *kNotes = "libtarget.flang.notes";

std::vector<std::string> read_command_line() {
  const auto file = MemoryBuffer::getFileAsStream("/proc/self/cmdline");
  if (!file)
    reportFatalUsageError("libtarget: error: the compiler plugin needs /proc/self/cmdline, which "
                          "it cannot read; mount /proc");
  SmallVector<const char *> words;
  for (const StringRef word : split((*file)->getBuffer().drop_back(), '\0'))
    words.push_back(word.begin());
  BumpPtrAllocator memory;
  consumeError(cl::ExpansionContext(memory, cl::TokenizeGNUCommandLine).expandResponseFiles(words));
  return {words.begin(), words.end()};
}

ArrayRef<std::string> command_line() {
  static const std::vector<std::string> words = read_command_line();
  return words;
}

/// The source, as the front end prints it back. Nothing if that fails.
std::optional<std::string> unparse() {
  SmallString<128> output;
  if (sys::fs::createTemporaryFile("libtarget", "f90", output))
    return std::nullopt;
  const FileRemover remover(output);
  SmallVector<StringRef> words;
  for (const std::string *word = command_line().begin(); word != command_line().end(); ++word) {
    const StringRef text = *word;
    if (text == "-o")
      ++word;
    else if (text != "-S" && !text.starts_with("-emit-") && !text.starts_with("-fpass-plugin="))
      words.push_back(text);
  }
  words.push_back("-fdebug-unparse");
  if (sys::ExecuteAndWait("/proc/self/exe", words, std::nullopt, {{""}, {output.str()}, {""}}) != 0)
    return std::nullopt;
  const auto file = MemoryBuffer::getFile(output);
  return file ? std::optional((*file)->getBuffer().str()) : std::nullopt;
}

std::vector<std::string> read_directives(Module &module) {
  std::vector<std::string> directives;
  if (!has_front_end_option("-fc1"))
    return directives;
  const std::optional<std::string> source = command_line().back() == "-" ? std::nullopt : unparse();
  if (!source) {
    module.getContext().emitError("libtarget: error: cannot read '" + command_line().back() +
                                  "' again to check its directives; compile it from a file");
    return directives;
  }
  for (const StringRef line : split(*source, '\n')) {
    std::string letters = line.upper();
    std::erase(letters, ' ');
    StringRef text = letters;
    if (!text.consume_front("!$OMP"))
      continue;
    if (!text.consume_front("&") || directives.empty())
      directives.emplace_back();
    directives.back() += text.rtrim('&');
  }
  return directives;
}

} // namespace

bool has_front_end_option(StringRef option) { return is_contained(command_line(), option); }

ArrayRef<std::string> directives_of(Module &module) {
  static const std::vector<std::string> directives = read_directives(module);
  return directives;
}

json::Object &notes_on(Notes &notes, const Function &function) {
  return *notes.try_emplace(function.getName().str(), json::Object()).first->second.getAsObject();
}

void leave_notes(Module &host, Notes notes) {
  if (notes.empty())
    return;
  const std::string text = formatv("{0}", json::Value(std::move(notes)));
  host.getOrInsertNamedMetadata(kNotes)->addOperand(
      MDNode::get(host.getContext(), MDString::get(host.getContext(), text)));
}

Notes read_notes(Module &device) {
  const std::string *option = find(command_line(), "-fopenmp-host-ir-file-path");
  if (command_line().end() - option < 2)
    return {};
  LLVMContext context;
  SMDiagnostic problem;
  const std::unique_ptr<Module> host = getLazyIRFileModule(option[1], problem, context);
  if (!host) {
    device.getContext().emitError("libtarget: error: cannot read the host's code in '" + option[1] +
                                  "': " + problem.getMessage());
    return {};
  }
  const NamedMDNode *notes = host->getNamedMetadata(kNotes);
  if (!notes)
    return {};
  const StringRef text = cast<MDString>(notes->getOperand(0)->getOperand(0))->getString();
  return std::move(*cantFail(json::parse(text)).getAsObject());
}

} // namespace libtarget::compiler_plugin

#include "commands.h"
#include "prefix.h"
#include "support/elf_file.h"
#include "support/output_file.h"
#include "support/tool_protocol.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <sstream>

namespace libtarget::tool {
namespace {

// The statuses with which shells say the same.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

int complain(const std::string &message, int status = EXIT_FAILURE) {
  std::cerr << "tgt: error: " << message << '\n';
  return status;
}

int become(const std::vector<std::string> &command) {
  std::vector<char *> words;
  words.reserve(command.size() + 1);
  for (const std::string &word : command)
    words.push_back(const_cast<char *>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int cause = errno;
  return complain("cannot run '" + command[0] + "': " + std::strerror(cause),
                  cause == ENOENT ? kNotFound : kCannotExecute);
}

void prepend_to(const char *variable, const std::string &entry) {
  const char *old = std::getenv(variable);
  setenv(variable, (old && *old ? entry + ":" + old : entry).c_str(), 1);
}

/// The file that `execvp` will run.
std::filesystem::path find_program(const std::string &name) {
  const char *path = std::getenv("PATH");
  std::istringstream folders(path && name.find('/') == std::string::npos ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const auto candidate = std::filesystem::path(folder) / name;
        access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate))
      return candidate;
  }
  return name;
}

/// Mapped for good, since the process is about to be replaced; a program may have gigabytes of
/// debug information. Empty if it cannot be read.
Bytes map_file(const std::filesystem::path &path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  const int file = error ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const void *bytes = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  return bytes == MAP_FAILED ? Bytes() : Bytes(static_cast<const std::byte *>(bytes), size);
}

/// The loader searches a DT_RPATH before LD_LIBRARY_PATH.
bool has_rpath(const std::filesystem::path &program) {
  Result<ElfFile> file = ElfFile::parse(map_file(program));
  return file.ok() && std::ranges::any_of(file->dynamic_entries(), [](const auto &entry) {
           return entry.value.d_tag == DT_RPATH;
         });
}

/// The file is there from the start, so that a bad name shows before a long run.
Status ask_for_file(const char *variable, std::string pattern, std::string_view empty_contents) {
  if (pattern.empty())
    return {};
  // The program may change its folder.
  std::string folder = pattern.starts_with('/') ? "" : std::filesystem::current_path() / "";
  for (size_t at = 0; (at = folder.find('%', at)) != std::string::npos; at += 2)
    folder.insert(at, "%");
  pattern.insert(0, folder);
  setenv(variable, pattern.c_str(), 1);
  return OutputFile::prepare(pattern, empty_contents);
}

Status ask_for_tools(const RunOptions &options) {
  for (const auto &[is_asked, variable] : {std::pair{options.check, "TGT_CHECK"},
                                           {options.profile, "TGT_PROFILE"},
                                           {options.bind_rank, "TGT_BIND_RANK"}}) {
    if (is_asked)
      setenv(variable, "1", 1);
  }
  if (options.check) {
    const std::string heap = private_library_dir() / "libtarget-heap.so";
    if (!std::filesystem::exists(heap))
      return fail(TGT_ERROR_UNSUPPORTED, "--check needs {}, which is not installed", heap);
    const bool has_space = heap.find(' ') != std::string::npos;
    if (has_space)
      prepend_to("LD_LIBRARY_PATH", private_library_dir());
    prepend_to("LD_PRELOAD", has_space ? "libtarget-heap.so" : heap);
    setenv(kCheckedProcessVariable, std::to_string(getpid()).c_str(), 1);
  }
  TGT_TRY(ask_for_file("TGT_PROFILE_JSON", options.json, kEmptyProfile));
  return ask_for_file("TGT_TRACE", options.trace, kEmptyTrace);
}

} // namespace

int run_program(const std::vector<std::string> &command, const RunOptions &options) {
  const std::string compat = private_library_dir() / "compat";
  // The loader would pass over a folder that it cannot use, and find LLVM's runtime instead.
  if (!std::filesystem::exists(compat + "/libomptarget.so"))
    return complain("the installation is incomplete: " + compat + " has no libomptarget.so");
  if (compat.find_first_of(":;") != std::string::npos)
    return complain("LD_LIBRARY_PATH cannot name " + compat + ", which has a ':' or ';' in it");
  prepend_to("LD_LIBRARY_PATH", compat);
  // By a name that only our folder has, since LD_PRELOAD cannot hold a path with a space.
  if (has_rpath(find_program(command[0]))) {
    prepend_to("LD_LIBRARY_PATH", private_library_dir().parent_path());
    prepend_to("LD_PRELOAD", TGT_RUNTIME_SONAME);
  }
  if (const Status status = ask_for_tools(options); !status.ok())
    return complain(status.message());
  return become(command);
}

int run_codegen_tool(const std::vector<std::string> &arguments) {
  std::vector<std::string> command = arguments;
  command.insert(command.begin(), private_library_dir() / "tgt-codegen");
  if (!std::filesystem::exists(command[0]))
    return complain("'tgt " + arguments[0] + "' needs the codegen library, and " + command[0] +
                    " is not installed");
  return become(command);
}

} // namespace libtarget::tool

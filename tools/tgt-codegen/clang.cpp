#include "clang.h"

#include <array>
#include <filesystem>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace libtarget::tool {
namespace {

namespace fs = std::filesystem;

std::string default_clang() { return fs::exists(TGT_CLANG) ? TGT_CLANG : "clang-22"; }

/// This program is PREFIX/lib/libtarget/tgt-codegen.
fs::path include_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path().parent_path() / "include";
}

std::vector<std::string> command_for(const std::string &path, const ClangOptions &options) {
  std::vector<std::string> command = {
      options.program.empty() ? default_clang() : options.program, "--target=x86_64-pc-linux-gnu",
      "-c", "-emit-llvm", "-o", "-",
      // Unoptimised, because the struct parameters and the barriers must still be as they were
      // written; yet with the alias information that -O2 adds.
      options.optimize ? "-O2" : "-O0", "-Xclang", "-disable-llvm-passes",
      "-fno-discard-value-names",
      // A device has no errno, no unwinder, and none of the C library's inner workings.
      "-fno-math-errno", "-fno-exceptions", "-fno-threadsafe-statics",
      "-fcomplex-arithmetic=improved", "-U_FORTIFY_SOURCE", "-D__NO_INLINE__"};
  // Named once more, this folder would come before C++'s own headers, which then miss C's.
  if (include_folder() != "/usr/include")
    command.insert(command.end(), {"-isystem", include_folder()});
  if (extension_of(path) == ".c")
    command.insert(command.end(), {"-x", "c"});
  else
    command.insert(command.end(), {"-x", "c++", "-std=gnu++20", "-fno-rtti"});
  command.insert(command.end(), options.arguments.begin(), options.arguments.end());
  command.insert(command.end(), {"--", path});
  return command;
}

} // namespace

bool is_c_or_cpp(const std::string &path) {
  return std::set<std::string>{".c", ".cc", ".cpp", ".cxx", ".c++"}.contains(extension_of(path));
}

FileContents run_clang(const std::string &path, const ClangOptions &options) {
  std::vector<std::string> command = command_for(path, options);
  std::vector<char *> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string &word : command)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot create a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int cause =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  auto bitcode = llvm::MemoryBuffer::getOpenFile(ends[0], path, /*FileSize=*/UINT64_MAX);
  close(ends[0]);
  if (cause != 0)
    throw std::system_error(cause, std::generic_category(),
                            "C and C++ input needs clang 22 (see --clang): cannot run " +
                                command[0]);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0 || !bitcode)
    throw std::runtime_error("clang could not compile " + path);
  return std::move(*bitcode);
}

} // namespace libtarget::tool

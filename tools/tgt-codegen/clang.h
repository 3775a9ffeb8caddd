// C and C++ input, which clang turns into a kernel module.
#pragma once

#include "files.h"

#include <string>
#include <vector>

namespace libtarget::tool {

struct ClangOptions {
  std::string program; ///< Empty for the clang of the LLVM that this was built with.
  std::vector<std::string> arguments;
  bool optimize = true;
};

bool is_c_or_cpp(const std::string &path);

/// Returns bitcode. Clang prints its own messages, and a failure is thrown.
FileContents run_clang(const std::string &path, ClangOptions options);

} // namespace libtarget::tool

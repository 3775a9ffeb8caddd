/// What `tgt run` learns of a program before it starts it.
#pragma once

#include <string>
#include <system_error>
#include <vector>

namespace libtarget::tool {

/// The file that a shell would run for `name`, as a path with a slash; or else sets `error`.
std::string find_program(const std::string &name, std::error_code &error);

/// Empty for a script, or a file that cannot be read.
struct Linkage {
  std::vector<std::string> needed_libraries;
  bool has_rpath = false;
};

Linkage read_linkage(const std::string &program);

} // namespace libtarget::tool

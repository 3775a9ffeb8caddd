// The command's input and output files. Failures are thrown, with a message for the user.
#pragma once

#include <string>
#include <string_view>

namespace libtarget::tool {

/// "-" is the standard input.
std::string read_file(const std::string &path);

/// Reads what is left of `descriptor`, and closes it. `name` is for the message.
std::string read_and_close(int descriptor, const std::string &name);

/// Replaces the file whole, or leaves it as it was. "-" is the standard output.
void write_file(const std::string &path, std::string_view bytes);

/// Like ".ll", in lower case.
std::string extension_of(const std::string &path);

} // namespace libtarget::tool

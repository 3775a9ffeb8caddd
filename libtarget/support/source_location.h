/// Reads the strings with which compilers describe constructs and variables. Any may be null.
#pragma once

#include <string>
#include <string_view>

namespace libtarget {

/// "file:line" from ";file;function;line;column;;", or nothing if it was built without -g.
std::string site_text(const char *site);

/// "file:line: text", or the text alone.
std::string at_site(const char *site, std::string_view text);

/// The expression in ";a[0:n];file;line;column;;", a plain name as it is, or nothing if unknown.
std::string_view variable_text(const char *name);

} // namespace libtarget

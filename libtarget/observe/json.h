#pragma once

#include <string>
#include <string_view>

namespace libtarget::tools {

/// In quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

} // namespace libtarget::tools

#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace libtarget {

/// Like "1 byte", "80 bytes" or "1.5 GiB".
std::string format_bytes(uint64_t bytes);

} // namespace libtarget

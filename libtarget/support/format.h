#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace libtarget {

/// Like "1 byte", "80 bytes" or "1.5 GiB".
std::string format_bytes(uint64_t bytes);
/// Like "1048577 bytes", for sizes that a message compares: rounded, they might look the same.
std::string format_exact_bytes(uint64_t bytes);

} // namespace libtarget

/// Bounds-checked reads from bytes that may be damaged or unaligned.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace libtarget {

using Bytes = std::span<const std::byte>;

inline bool holds(Bytes bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

template <typename T> std::optional<T> read_at(Bytes bytes, uint64_t offset) {
  if (!holds(bytes, offset, sizeof(T)))
    return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// The null-terminated string at `offset`, without its terminator.
inline std::optional<std::string_view> string_at(Bytes bytes, uint64_t offset) {
  const size_t end = as_text(bytes).find('\0', offset);
  if (end == std::string_view::npos)
    return std::nullopt;
  return as_text(bytes).substr(offset, end - offset);
}

} // namespace libtarget

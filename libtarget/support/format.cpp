#include "support/format.h"

#include <fmt/format-inl.h>

#include <array>

// What {fmt}'s headers expect its library to hold.
FMT_BEGIN_NAMESPACE
namespace detail {
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
template void vformat_to<char>(buffer<char> &, string_view, format_args, locale_ref);
} // namespace detail
FMT_END_NAMESPACE

namespace libtarget {

std::string format_exact_bytes(uint64_t bytes) {
  return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
}

std::string format_bytes(uint64_t bytes) {
  // Small sizes stay exact, since users compare them with their own arithmetic.
  if (bytes < (1U << 20U))
    return format_exact_bytes(bytes);
  constexpr std::array kUnits = {"MiB", "GiB", "TiB", "PiB", "EiB"};
  uint64_t in_1024ths = bytes >> 10U;
  size_t unit = 0;
  for (; in_1024ths >= (1U << 20U); ++unit)
    in_1024ths >>= 10U;
  const uint64_t tenths = (in_1024ths * 10 + 512) / 1024;
  return tenths % 10 == 0 ? fmt::format("{} {}", tenths / 10, kUnits[unit])
                          : fmt::format("{}.{} {}", tenths / 10, tenths % 10, kUnits[unit]);
}

} // namespace libtarget

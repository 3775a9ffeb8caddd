#include "support/format.h"

#include <fmt/format-inl.h>

#include <array>

// What {fmt}'s headers expect its library to hold.
FMT_BEGIN_NAMESPACE
namespace detail {
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
template void vformat_to<char>(buffer<char> &, string_view, format_args, locale_ref);
} // namespace detail
FMT_END_NAMESPACE

namespace libtarget {

std::string format_bytes(uint64_t bytes) {
  // Small sizes stay exact, since users compare them with their own arithmetic.
  if (bytes < (1U << 20U))
    return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
  constexpr std::array kUnits = {"MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / (1U << 20U);
  size_t unit = 0;
  for (; amount >= 1024; ++unit)
    amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

} // namespace libtarget

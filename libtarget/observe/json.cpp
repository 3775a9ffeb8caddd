#include "observe/json.h"

#include "support/format.h"

#include <array>
#include <bit>

namespace libtarget::tools {
namespace {

/// The length of the character that `text` starts with, or 0 if it is not well formed.
size_t measure_character(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(first);
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  uint32_t code = first & (0x7fU >> length);
  for (const uint8_t next : text.substr(1, length - 1)) {
    if ((next & 0xc0U) != 0x80)
      return 0;
    code = code << 6U | (next & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kLeast[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

} // namespace

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const size_t length = measure_character(text);
    if (length == 0)
      quoted += "\\ufffd";
    else if (text[0] == '"' || text[0] == '\\')
      quoted += {'\\', text[0]};
    else if (static_cast<uint8_t>(text[0]) < ' ')
      quoted += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    else
      quoted += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return quoted + '"';
}

} // namespace libtarget::tools

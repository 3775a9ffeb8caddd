#include "observe/check/poison.h"

#include <cwchar>

namespace libtarget::check {
namespace {

constexpr uint32_t kPoison = 0x7ffda5db;

uint8_t &byte_at(uintptr_t address) { return *reinterpret_cast<uint8_t *>(address); }
uint8_t poison_at(uintptr_t address) { return kPoison >> (address % 4 * 8); }
bool has_poison_byte(uintptr_t address) { return byte_at(address) == poison_at(address); }
bool has_poison_word(uintptr_t address) {
  return *reinterpret_cast<uint32_t *>(address) == kPoison;
}

} // namespace

void fill_with_poison(Range range) {
  for (; !range.empty() && range.begin % 4 != 0; ++range.begin)
    byte_at(range.begin) = poison_at(range.begin);
  for (; !range.empty() && range.end % 4 != 0; --range.end)
    byte_at(range.end - 1) = poison_at(range.end - 1);
  std::wmemset(reinterpret_cast<wchar_t *>(range.begin), kPoison, range.size() / 4);
}

bool is_poison(Range range) { return find_unlike_poison(range).empty(); }

Range find_unlike_poison(Range range) {
  while (!range.empty() && has_poison_byte(range.begin))
    range.begin +=
        range.begin % 4 == 0 && range.size() >= 4 && has_poison_word(range.begin) ? 4 : 1;
  while (!range.empty() && has_poison_byte(range.end - 1))
    range.end -= range.end % 4 == 0 && range.size() >= 4 && has_poison_word(range.end - 4) ? 4 : 1;
  return range;
}

Range find_poison(Range range) {
  Range words{range.begin / 4 * 4, (range.end + 3) / 4 * 4};
  const wchar_t *first =
      std::wmemchr(reinterpret_cast<wchar_t *>(words.begin), kPoison, words.size() / 4);
  if (!first)
    return {};
  while (!has_poison_word(words.end - 4))
    words.end -= 4;
  return range.intersection({reinterpret_cast<uintptr_t>(first), words.end});
}

} // namespace libtarget::check

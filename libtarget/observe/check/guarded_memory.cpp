#include "observe/check/guarded_memory.h"

#include <sys/mman.h>

#include <cstring>
#include <cwchar>
#include <utility>

namespace libtarget::check {
namespace {

constexpr uint32_t kPoison = 0x7ffda5db;
constexpr size_t kLeastGuard = size_t{16} << 20U;
constexpr size_t kMostGuard = size_t{1} << 30U;
constexpr int kReserveOnly = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

uint8_t &byte_at(uintptr_t address) { return *reinterpret_cast<uint8_t *>(address); }
uint8_t poison_at(uintptr_t address) { return kPoison >> (address % 4 * 8); }
bool has_poison_byte(uintptr_t address) { return byte_at(address) == poison_at(address); }
bool has_poison_word(uintptr_t address) {
  return *reinterpret_cast<uint32_t *>(address) == kPoison;
}

bool open(Range pages) {
  return mprotect(reinterpret_cast<void *>(pages.begin), pages.size(), PROT_READ | PROT_WRITE) == 0;
}

} // namespace

GuardedMemory::GuardedMemory(size_t bytes, size_t alignment, uintptr_t like, size_t reach_back) {
  const size_t phase = like & (alignment - 1);
  const size_t inner = page_ceiling(phase + bytes);
  const size_t back = std::clamp(8 * inner, kLeastGuard, kMostGuard);
  const size_t front = back + page_ceiling(std::min(reach_back, kMostGuard));
  void *reserved = mmap(nullptr, front + inner + back, PROT_NONE, kReserveOnly, -1, 0);
  if (reserved == MAP_FAILED)
    return;
  all_.begin = reinterpret_cast<uintptr_t>(reserved);
  all_.end = all_.begin + front + inner + back;
  const Range pages{all_.begin + front, all_.end - back};
  if (!open(pages))
    return;
  data_.begin = pages.begin + phase + (inner - phase - bytes) / alignment * alignment;
  data_.end = data_.begin + bytes;
  fill_with_poison({page_floor(data_.begin), data_.begin});
  fill_with_poison({data_.end, pages.end});
}

GuardedMemory::~GuardedMemory() {
  if (!all_.empty())
    munmap(reinterpret_cast<void *>(all_.begin), all_.size());
}

uintptr_t GuardedMemory::take_damage() {
  const Range after = find_unlike_poison({data_.end, page_ceiling(data_.end)});
  const Range before = find_unlike_poison({page_floor(data_.begin), data_.begin});
  fill_with_poison(after);
  fill_with_poison(before);
  return !after.empty() ? after.begin : !before.empty() ? before.end - 1 : 0;
}

void GuardedMemory::retire() {
  is_retired_ = true;
  auto *begin = reinterpret_cast<void *>(all_.begin);
  if (mmap(begin, all_.size(), PROT_NONE, kReserveOnly | MAP_FIXED, -1, 0) == MAP_FAILED)
    mprotect(begin, all_.size(), PROT_NONE);
}

bool GuardedMemory::open_around(uintptr_t address) {
  has_been_opened_ = true;
  const Range pages = pages_of(data_);
  return open(address < pages.begin  ? Range{all_.begin, pages.begin}
              : address >= pages.end ? Range{pages.end, all_.end}
                                     : pages);
}

void GuardedMemory::close_again() {
  if (!std::exchange(has_been_opened_, false))
    return;
  const Range kept = is_retired_ ? Range{all_.end, all_.end} : pages_of(data_);
  for (const Range guard : {Range{all_.begin, kept.begin}, Range{kept.end, all_.end}})
    mprotect(reinterpret_cast<void *>(guard.begin), guard.size(), PROT_NONE);
}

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

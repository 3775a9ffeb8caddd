#pragma once

#include "mapping/map_list.h"

namespace libtarget::check {

inline bool holds(Range range, uintptr_t address) {
  return address >= range.begin && address < range.end;
}

constexpr uintptr_t kPageBytes = 4096;
inline uintptr_t page_floor(uintptr_t address) { return address & ~(kPageBytes - 1); }
inline uintptr_t page_ceiling(uintptr_t address) { return page_floor(address + kPageBytes - 1); }
inline Range pages_of(Range range) { return {page_floor(range.begin), page_ceiling(range.end)}; }
inline Range page_of(uintptr_t address) { return pages_of({address, address + 1}); }

} // namespace libtarget::check

#include "observe/check/contents.h"

#include "observe/check/guarded_memory.h"

#include <cstring>

namespace libtarget::check {
namespace {

bool are_equal(uintptr_t one, uintptr_t other, size_t bytes) {
  return std::memcmp(reinterpret_cast<void *>(one), reinterpret_cast<void *>(other), bytes) == 0;
}

/// The hull of the bytes that differ between the two places, as a part of `range`.
Range find_difference(Range range, uintptr_t one, uintptr_t other) {
  size_t first = 0;
  size_t end = range.size();
  for (const size_t step : {kPageBytes, size_t{64}, size_t{1}}) {
    while (end - first >= step && are_equal(one + first, other + first, step))
      first += step;
    while (end - first >= step && are_equal(one + end - step, other + end - step, step))
      end -= step;
  }
  return {range.begin + first, range.begin + end};
}

} // namespace

Contents::Contents(Range device, uintptr_t host, bool is_new) : device_(device), host_(host) {
  if (host != 0)
    agreed_ = std::make_unique_for_overwrite<std::byte[]>(device.size());
  if (is_new)
    fill_with_poison(device);
  else
    note_copy(device, true, true);
}

void Contents::note_copy(Range range, bool is_to_device, bool is_with_original) {
  if (is_to_device)
    filled_.add(range);
  has_been_copied_back_ |= !is_to_device;
  if (!agreed_)
    return;
  std::memcpy(reinterpret_cast<void *>(agreed_at(range.begin)),
              reinterpret_cast<void *>(range.begin), range.size());
  copied_.add(range);
  is_with_original ? mirrored_.add(range) : mirrored_.remove(range);
}

Range Contents::find_unwritten(Range range) const {
  return filled_.search(range, [&](Range part, bool is_filled) {
    return is_filled || overwritten_.overlaps(part) ? Range() : find_poison(part);
  });
}

Range Contents::find_stale(Range range) const {
  return mirrored_.search(range, [&](Range part, bool is_mirrored) {
    if (!is_mirrored || overwritten_.overlaps(part))
      return Range();
    Range changed =
        find_difference(part, host_ + (part.begin - device_.begin), agreed_at(part.begin));
    // An element that kernels have written as well holds their value, which is not an old one.
    const bool is_element = part.size() <= 64;
    return is_element && !are_equal(part.begin, agreed_at(part.begin), part.size()) ? Range()
                                                                                    : changed;
  });
}

Range Contents::find_results(Range range) const {
  return copied_.search(range, [&](Range part, bool is_copied) {
    return is_copied ? find_difference(part, part.begin, agreed_at(part.begin))
                     : find_unlike_poison(part);
  });
}

} // namespace libtarget::check

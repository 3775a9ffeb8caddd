#pragma once

#include <cstddef>

namespace libtarget::test {

/// How many times any thread of the process has asked the heap for memory.
size_t heap_allocations();

/// Makes the heap refuse all requests, after granting `successes` more. Not under a sanitizer.
void fill_heap_after(size_t successes);
void make_room_on_heap();
bool has_failed_allocation();

template <typename Work> size_t allocations_during(Work work) {
  const size_t before = heap_allocations();
  work();
  return heap_allocations() - before;
}

} // namespace libtarget::test

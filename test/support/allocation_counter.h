#pragma once

#include <cstddef>

namespace libtarget::test {

/// How many times any thread of the process has asked the heap for memory.
size_t heap_allocations();

/// Makes the heap refuse one request, after granting `successes` more. Not under a sanitizer.
void fail_allocation_after(size_t successes);
bool has_failed_allocation();

template <typename Work> size_t allocations_during(Work work) {
  const size_t before = heap_allocations();
  work();
  return heap_allocations() - before;
}

} // namespace libtarget::test

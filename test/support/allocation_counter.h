#pragma once

#include <cstddef>

namespace libtarget::test {

/// How many times any thread of the process has asked the heap for memory.
size_t heap_allocations();

template <typename Work> size_t allocations_during(Work work) {
  const size_t before = heap_allocations();
  work();
  return heap_allocations() - before;
}

} // namespace libtarget::test

/// How a strided section reaches the runtime. The compiler plugin includes this too.
#pragma once

#include <cstdint>

namespace libtarget::openmp {

/// `__tgt_target_non_contig`: one subscript. An item points at a list of them, outermost first,
/// that ends with the element as {0, 1, its size}.
struct Dimension {
  uint64_t lower_bound;
  uint64_t count;
  uint64_t step; ///< In bytes: the section's stride times the size of a row.
};

/// What the plugin passes instead, with kExactSectionTag added to its address. The dimensions
/// follow it. It is from `malloc`, since a `nowait` construct outlives its function's stack, and
/// the runtime frees it.
struct ExactSection {
  void *first_element;
  uint64_t dimension_count;
};

constexpr uintptr_t kExactSectionTag = 1;

} // namespace libtarget::openmp

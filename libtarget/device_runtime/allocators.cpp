// OpenMP's allocators. All take from the heap, and of their traits only the alignment has effect.
#include "team.h"

namespace libtarget::gpu {
namespace {

/// `omp_allocator_handle_t`. One from `omp_init_allocator` is kCustom plus log2 of its alignment.
using Allocator = uintptr_t;
constexpr Allocator kNull = 0;
constexpr Allocator kCustom = 2048;

/// `omp_alloctrait_t`.
struct Trait {
  static constexpr int32_t kAlignment = 2;
  static constexpr uintptr_t kDefault = ~uintptr_t{0};

  int32_t key;
  uintptr_t value;
};

/// Lies before each allocation.
struct alignas(16) Header {
  void *block;
  uint64_t bytes : 48;
  Allocator allocator : 16;
};

Header &header_of(void *memory) { return static_cast<Header *>(memory)[-1]; }

void *allocate(size_t alignment, size_t count, size_t size, Allocator allocator) {
  if (allocator == kNull)
    allocator = controls().allocator;
  alignment = max(alignment, alignof(Header));
  if (allocator >= kCustom)
    alignment = max(alignment, size_t{1} << (allocator - kCustom));
  size_t bytes = 0;
  size_t padded = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes == 0 ||
      __builtin_add_overflow(bytes, alignment, &padded))
    return nullptr;
  auto *block = static_cast<char *>(malloc(padded));
  if (!block)
    return nullptr;
  void *memory = __builtin_align_up(block + sizeof(Header), alignment);
  header_of(memory) = {block, bytes, allocator};
  return memory;
}

} // namespace

TGT_ENTRY Allocator omp_init_allocator(uintptr_t, int32_t count, const Trait *traits) {
  uintptr_t alignment = 1;
  for (int32_t i = 0; i < count; ++i) {
    if (traits[i].key == Trait::kAlignment && traits[i].value != Trait::kDefault)
      alignment = traits[i].value;
  }
  return __builtin_popcountg(alignment) == 1 ? kCustom + __builtin_ctzg(alignment) : kNull;
}

TGT_ENTRY void omp_destroy_allocator(Allocator) {}
TGT_ENTRY Allocator omp_get_default_allocator() { return controls().allocator; }

TGT_ENTRY void omp_set_default_allocator(Allocator allocator) {
  own_controls().allocator = allocator;
}

TGT_ENTRY void *omp_alloc(size_t bytes, Allocator allocator) {
  return allocate(1, 1, bytes, allocator);
}

TGT_ENTRY void *omp_aligned_alloc(size_t alignment, size_t bytes, Allocator allocator) {
  return allocate(alignment, 1, bytes, allocator);
}

TGT_ENTRY void *omp_aligned_calloc(size_t alignment, size_t count, size_t size,
                                   Allocator allocator) {
  void *memory = allocate(alignment, count, size, allocator);
  return memory ? __builtin_memset(memory, 0, count * size) : nullptr;
}

TGT_ENTRY void *omp_calloc(size_t count, size_t size, Allocator allocator) {
  return omp_aligned_calloc(1, count, size, allocator);
}

TGT_ENTRY void omp_free(void *memory, Allocator) {
  if (memory)
    free(header_of(memory).block);
}

TGT_ENTRY void *omp_realloc(void *old, size_t bytes, Allocator allocator, Allocator) {
  if (!old)
    return omp_alloc(bytes, allocator);
  void *memory = omp_alloc(bytes, allocator != kNull ? allocator : header_of(old).allocator);
  if (memory)
    __builtin_memcpy(memory, old, min<size_t>(bytes, header_of(old).bytes));
  if (memory || bytes == 0)
    omp_free(old, kNull);
  return memory;
}

// The `allocate` directive and `uses_allocators`. The generated code checks for no failure.

TGT_ENTRY void *__kmpc_aligned_alloc(int32_t, size_t alignment, size_t bytes, Allocator allocator) {
  void *memory = allocate(alignment, 1, bytes, allocator);
  if (!memory && bytes != 0)
    stop(kHeapIsExhausted);
  return memory;
}

TGT_ENTRY void *__kmpc_alloc(int32_t, size_t bytes, Allocator allocator) {
  return __kmpc_aligned_alloc(0, 1, bytes, allocator);
}

TGT_ENTRY void __kmpc_free(int32_t, void *memory, Allocator) { omp_free(memory, kNull); }

TGT_ENTRY void *__kmpc_init_allocator(int32_t, void *, int32_t count, const Trait *traits) {
  return reinterpret_cast<void *>(omp_init_allocator(0, count, traits));
}

TGT_ENTRY void __kmpc_destroy_allocator(int32_t, void *) {}

} // namespace libtarget::gpu

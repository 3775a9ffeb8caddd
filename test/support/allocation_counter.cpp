#include "allocation_counter.h"

#include <atomic>
#include <cstdint>

namespace {

constinit std::atomic<size_t> count = 0;
constinit std::atomic<size_t> first_refused = SIZE_MAX;
constinit std::atomic<bool> has_failed = false;

} // namespace

size_t libtarget::test::heap_allocations() { return count; }
void libtarget::test::fill_heap_after(size_t successes) { first_refused = count + successes; }
void libtarget::test::make_room_on_heap() { first_refused = SIZE_MAX; }
bool libtarget::test::has_failed_allocation() { return has_failed; }

#ifdef TGT_SANITIZED

// The sanitizers own `malloc`, and call this for each allocation.
extern "C" __attribute__((visibility("default"))) void
__sanitizer_malloc_hook(const volatile void *, size_t) {
  count.fetch_add(1, std::memory_order_relaxed);
}

#else

namespace {

bool is_refused() { return count++ >= first_refused && (has_failed = true); }

} // namespace

// These take the place of glibc's in every library of the process, and `new` calls them too.
#pragma GCC visibility push(default)
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t size) noexcept { return is_refused() ? nullptr : __libc_malloc(size); }

void *calloc(size_t nmemb, size_t size) noexcept {
  return is_refused() ? nullptr : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) noexcept {
  return is_refused() ? nullptr : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size) noexcept {
  return is_refused() ? nullptr : __libc_memalign(alignment, size);
}
}
#pragma GCC visibility pop

#endif

#include "support/memory_checker.h"

#include <cstdlib>
#include <cstring>

// Null unless the process has the sanitizer's runtime.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(const volatile void *,
                                                                           size_t);
[[gnu::weak, gnu::visibility("default")]] int __asan_address_is_poisoned(const volatile void *);
}

namespace libtarget {

bool has_memory_checker() {
  // Valgrind replaces `malloc` through this library, and only for this tool.
  const char *preloaded = std::getenv("LD_PRELOAD");
  return __asan_poison_memory_region || (preloaded && std::strstr(preloaded, "vgpreload_memcheck"));
}

void poison_memory(uintptr_t address, size_t bytes) {
  if (__asan_poison_memory_region)
    __asan_poison_memory_region(reinterpret_cast<void *>(address), bytes);
}

bool is_poisoned(uintptr_t address) {
  return __asan_address_is_poisoned &&
         __asan_address_is_poisoned(reinterpret_cast<void *>(address)) != 0;
}

} // namespace libtarget

#include "host/memory.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

namespace libtarget::host {
namespace {

constexpr size_t kHugePage = size_t{2} << 20U;
// Below this, waking a second thread takes longer than its half of the copy.
constexpr size_t kParallelCopyBytes = size_t{4} << 20U;
constexpr size_t kCopyUnit = size_t{64} << 10U;

} // namespace

Result<void *> allocate_pages(size_t bytes) {
  void *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return fail(TGT_ERROR_OUT_OF_MEMORY, "mmap failed: {}", std::strerror(errno));
  // One fault in place of 512. It is only advice, so a refusal changes nothing.
  if (bytes >= 2 * kHugePage)
    madvise(address, bytes, MADV_HUGEPAGE);
  return address;
}

void release_pages(void *address, size_t bytes) { munmap(address, bytes); }

void copy_bytes(Scheduler &scheduler, void *to, const void *from, size_t bytes) {
  auto *target = static_cast<char *>(to);
  const auto *source = static_cast<const char *>(from);
  if (bytes < kParallelCopyBytes || (target < source + bytes && source < target + bytes)) {
    std::memmove(to, from, bytes);
    return;
  }
  scheduler.share((bytes + kCopyUnit - 1) / kCopyUnit, [&](uint64_t first, uint64_t last) {
    const size_t offset = first * kCopyUnit;
    std::memcpy(target + offset, source + offset, std::min(last * kCopyUnit, bytes) - offset);
  });
}

} // namespace libtarget::host

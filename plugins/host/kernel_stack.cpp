#include "host/kernel_stack.h"

#include "support/thread_exit.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

// `swapcontext` would add two system calls to a launch, and end a debugger's backtrace.
extern "C" void libtarget_call_on_stack(void *argument, void (*function)(void *), uintptr_t top);
asm(R"(
  .pushsection .text.libtarget_call_on_stack, "ax", @progbits
  .globl libtarget_call_on_stack
  .hidden libtarget_call_on_stack
  .type libtarget_call_on_stack, @function
  .p2align 4
libtarget_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size libtarget_call_on_stack, . - libtarget_call_on_stack
  .popsection
)");

namespace libtarget::host {
namespace {

using Bounds = KernelStack::Bounds;

constinit thread_local bool is_measured = false;
constinit thread_local bool frees_spare_at_exit = false;
constinit thread_local Bounds spare{}; // Empty while it is in use.

/// Empty if unknown.
Bounds own_stack() {
  // For the main thread, `pthread_getattr_np` would parse /proc/self/maps and slow every start.
  constexpr rlim_t kMostAssumed = rlim_t{128} << 20U;
  if (rlimit limit{}; gettid() == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
    const uintptr_t top = getauxval(AT_EXECFN);
    if (const size_t size = std::min(limit.rlim_cur, kMostAssumed); top - stack_pointer() < size)
      return {top - size, size};
  }
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return {};
  void *low = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), size};
}

void unmap(Bounds stack) {
  if (stack.size != 0)
    munmap(reinterpret_cast<void *>(stack.low - kStackGuardBytes), kStackGuardBytes + stack.size);
}

Result<Bounds> take_spare(size_t bytes) {
  if (spare.size >= bytes)
    return std::exchange(spare, {});
  if (!frees_spare_at_exit) {
    at_thread_exit(nullptr, [](void *) {
      unmap(std::exchange(spare, {}));
      frees_spare_at_exit = false;
    });
    frees_spare_at_exit = true;
  }
  unmap(std::exchange(spare, {}));
  void *pages = mmap(nullptr, kStackGuardBytes + bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  const Bounds stack{reinterpret_cast<uintptr_t>(pages) + kStackGuardBytes, bytes};
  if (pages != MAP_FAILED &&
      mprotect(reinterpret_cast<void *>(stack.low), bytes, PROT_READ | PROT_WRITE) == 0)
    return stack;
  const char *reason = std::strerror(errno);
  if (pages != MAP_FAILED)
    unmap(stack);
  return fail(TGT_ERROR_OUT_OF_MEMORY,
              "this thread's stack is too small for a kernel, and a spare one of {} cannot be "
              "mapped: {}",
              format_bytes(bytes), reason);
}

/// Makes a spare stack the current one for a scope, which a cancelled thread leaves by unwinding.
class SpareInUse {
public:
  SpareInUse(Bounds &current, Bounds stack)
      : current_(current), outer_(std::exchange(current, stack)) {}
  SpareInUse(const SpareInUse &) = delete;
  ~SpareInUse() { unmap(std::exchange(spare, std::exchange(current_, outer_))); }

private:
  Bounds &current_;
  const Bounds outer_;
};

} // namespace

void KernelStack::reserve_for_locals(size_t bytes) {
  // The slack is for dynamic shared memory, spills and the C library.
  const size_t wanted = (bytes / kSlackBytes + 2) * kSlackBytes;
  for (size_t known = needed_; known < wanted && !needed_.compare_exchange_weak(known, wanted);) {
  }
}

Status KernelStack::run_erased(const void *work, Status (*call)(const void *)) {
  if (!std::exchange(is_measured, true))
    current_ = own_stack();
  if (has_room())
    return call(work);

  TGT_TRY_VALUE(stack, unless_heap_is_full([] { return take_spare(ample_bytes()); }));
  const SpareInUse in_use(current_, stack);
  Status status;
  auto body = [&] { status = call(work); };
  libtarget_call_on_stack(
      &body, [](void *self) { (*static_cast<decltype(body) *>(self))(); }, stack.low + stack.size);
  return status;
}

} // namespace libtarget::host

#include "engine/fiber.h"

#include "device/failure.h"

#include <sys/mman.h>

/// Saves the registers that a callee must keep on this stack, and restores them from the other.
extern "C" void gpusim_switch_stacks(void **save, void *load);
asm(R"(
  .pushsection .text
  .globl gpusim_switch_stacks
  .hidden gpusim_switch_stacks
  .type gpusim_switch_stacks, @function
gpusim_switch_stacks:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  ret
  .popsection
)");

namespace gpusim {
namespace {

constexpr int kSavedRegisters = 6;
/// The stack grows down from where private memory grows up, so most fibers touch a single page.
constexpr uint64_t kStackBytes = (512 << 10) + 2048;
/// Enough for one more frame of GPU code and for printf.
constexpr uint64_t kStackMargin = 128 << 10;

/// A list, linked through the start of private memory.
char *unused_memory = nullptr;

char *&next_unused(char *memory) { return *reinterpret_cast<char **>(memory + kStackBytes); }

} // namespace

void Fiber::start(void (*body)()) {
  if (unused_memory != nullptr) {
    memory_ = unused_memory;
    unused_memory = next_unused(memory_);
  } else {
    void *pages = mmap(nullptr, kStackBytes + kPrivateBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    require(pages != MAP_FAILED, "the host has no memory for a work-item", Error::OutOfMemory);
    madvise(pages, kStackBytes + kPrivateBytes, MADV_NOHUGEPAGE);
    memory_ = static_cast<char *>(pages);
  }
  // The switch returns into `body`, which finds a null return address where a call would leave one.
  auto **top = reinterpret_cast<void **>(private_memory());
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void *>(body);
  stack_pointer_ = top - 2 - kSavedRegisters;
}

void Fiber::resume() { gpusim_switch_stacks(&caller_, stack_pointer_); }

void Fiber::suspend() { gpusim_switch_stacks(&stack_pointer_, caller_); }

void Fiber::discard() {
  if (memory_ == nullptr)
    return;
  next_unused(memory_) = unused_memory;
  unused_memory = memory_;
  memory_ = nullptr;
}

char *Fiber::private_memory() const { return memory_ + kStackBytes; }

bool Fiber::is_stack_low() const { return __builtin_frame_address(0) < memory_ + kStackMargin; }

} // namespace gpusim

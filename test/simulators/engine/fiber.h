// Cooperative threads. Not ucontext, which makes a system call for each switch.
#pragma once

#include <cstdint>

namespace gpusim {

/// Only one thread at a time may use fibers, though it need not always be the same.
class Fiber {
public:
  /// The most private memory that NVIDIA's GPUs give a work-item.
  static constexpr uint64_t kPrivateBytes = 512 << 10;

  Fiber() = default;
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;
  ~Fiber() { discard(); }

  bool is_started() const { return memory_ != nullptr; }
  /// `body` runs at the next `resume`, and must not return.
  void start(void (*body)());
  void resume();
  /// Called by the fiber itself.
  void suspend();
  /// Gives the stack back, without unwinding it.
  void discard();

  char *private_memory() const;
  /// Called by the fiber itself.
  bool is_stack_low() const;

private:
  char *memory_ = nullptr;
  void *stack_pointer_ = nullptr;
  void *caller_ = nullptr;
};

} // namespace gpusim

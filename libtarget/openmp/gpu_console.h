/// The host's end of `printf` and `assert` in our device runtime for AMD.
#pragma once

#include "core/queue.h"
#include "device_runtime/host_interface.h"

#include <sys/types.h>

#include <atomic>
#include <memory>

namespace libtarget::openmp {

/// One image's messages, in pinned memory. Safe to call from any thread.
class GpuConsole {
public:
  /// Points the image's `variable` at a new console, and shows what its constructors have printed.
  static Result<std::shared_ptr<GpuConsole>> attach(Device &device, void *variable);

  GpuConsole(Device &device, void *pinned);
  GpuConsole(const GpuConsole &) = delete;
  /// Shows what the image's destructors have printed.
  ~GpuConsole();

  /// Shows the messages that have arrived, and says whether there were any.
  bool show();
  /// Shows messages until the queue's work has ended, since a kernel may be waiting for room.
  Status show_during(Queue queue);

private:
  using Ring = host_interface::Console::Ring;

  Device &device_;
  Ring &ring_;
  const pid_t owner_;
  std::atomic<bool> is_being_read_ = false;
  uint32_t dropped_ = 0;
};

} // namespace libtarget::openmp

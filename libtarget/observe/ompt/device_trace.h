/// OMPT's interface for tracing a device (OpenMP 5.2, 19.6.2).
#pragma once

#include "observe/stopwatch.h"

#include <omp-tools.h>

#include <mutex>
#include <optional>

namespace libtarget::tools {

/// One device's records, on their way into the tool's buffers. The tool knows it as an
/// `ompt_device_t`. Safe to use from any thread, and from within the tool's callbacks.
class DeviceTrace {
public:
  DeviceTrace(const Device &device, int number) : device_(device), number_(number) {}

  /// The `lookup` of `ompt_callback_device_initialize`.
  static ompt_interface_fn_t look_up(const char *name);

  int number() const { return number_; }
  Stopwatch &stopwatch() { return stopwatch_; }
  /// Of the two types that stand for one event, the one to record it as, if any.
  std::optional<ompt_callbacks_t> choose_type(ompt_callbacks_t plain, ompt_callbacks_t emi) const;
  void append(const ompt_record_ompt_t &record);
  int stop();

private:
  ompt_set_result_t select(bool is_enabled, unsigned type);
  int start(ompt_callback_buffer_request_t request, ompt_callback_buffer_complete_t complete);
  int pause(bool is_paused);
  int flush();
  void hand_over();

  const Device &device_;
  const int number_;
  Stopwatch stopwatch_;
  std::atomic<bool> is_recording_ = false;
  /// A bit for each callback. Until the tool chooses, it gets everything.
  std::atomic<uint64_t> types_ = UINT64_MAX;
  std::recursive_mutex mutex_;
  ompt_callback_buffer_request_t request_ = nullptr;
  ompt_callback_buffer_complete_t complete_ = nullptr;
  ompt_buffer_t *buffer_ = nullptr;
  size_t capacity_ = 0;
  size_t used_ = 0;
};

} // namespace libtarget::tools

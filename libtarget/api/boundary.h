/// What every function of the C API does on its way in and out.
#pragma once

#include "core/queue.h"

#include <libtarget/runtime.h>

#include <new>

namespace libtarget::api {

/// Keeps the message for `tgt_error_message`, after the name of the function.
[[gnu::cold]] tgt_status report(const char *function, const Status &failure);
[[gnu::cold]] tgt_status report_exhausted_heap();

template <typename Body> tgt_status guard(const char *function, Body body) {
  try {
    const Status status = body();
    return status.ok() ? TGT_SUCCESS : report(function, status);
  } catch (const std::bad_alloc &) {
    return report_exhausted_heap();
  }
}

inline Status require(const void *pointer, const char *parameter) {
  return pointer ? Status() : fail(TGT_ERROR_INVALID_ARGUMENT, "'{}' is null", parameter);
}

/// Checks a struct that begins with its size; `least` is the size that it was first released with.
template <typename T> Status require_sized(const T *value, size_t least, const char *parameter) {
  TGT_TRY(require(value, parameter));
  if (value->size >= least) [[likely]]
    return {};
  return fail(TGT_ERROR_INVALID_ARGUMENT, "'{}->size' is {}; set it to the size of the struct",
              parameter, value->size);
}

/// Fills as much of a caller's struct as both sides know.
template <typename T> void fill_sized(T *target, T value) {
  value.size = std::min<uint32_t>(target->size, sizeof value);
  std::memcpy(target, &value, value.size);
}

namespace detail {
extern std::array<std::atomic<Device *>, kMaxDevices> open_devices;
Result<Device *> open_device(int number);
Result<Queue> find_stream(tgt_stream stream);
} // namespace detail

/// Opens the device on first use.
inline Result<Device *> find_device(int number) {
  if (number >= 0 && number < kMaxDevices) [[likely]] {
    if (Device *device = detail::open_devices[number].load(std::memory_order_acquire)) [[likely]]
      return device;
  }
  return detail::open_device(number);
}

inline Result<Queue> find_queue(tgt_stream stream) {
  if (stream.handle >> 32U != TGT_BLOCKING_STREAM_BIT >> 32U)
    return detail::find_stream(stream);
  TGT_TRY_VALUE(device, find_device(static_cast<int>(stream.handle)));
  return Queue{device};
}

} // namespace libtarget::api

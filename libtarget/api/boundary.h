/// What every function of the C API does on its way in and out.
#pragma once

#include "core/queue.h"

#include <libtarget/runtime.h>

#include <new>

namespace libtarget::api {

/// Keeps the message for `tgt_error_message`, after the name of the function.
[[gnu::cold]] tgt_status report(const char *function, const Status &failure);

template <typename Body> tgt_status guard(const char *function, Body body) {
  try {
    const Status status = body();
    return status.ok() ? TGT_SUCCESS : report(function, status);
  } catch (const std::bad_alloc &) {
    return report(function, Status::for_full_heap());
  }
}

[[gnu::cold]] Status null_parameter(const char *parameter);
inline Status require(const void *pointer, const char *parameter) {
  return pointer ? Status() : null_parameter(parameter);
}

/// The size that each struct was first released with, which programs may pass for ever.
template <typename T> constexpr uint32_t kFirstSize = 0;
template <> inline constexpr uint32_t kFirstSize<tgt_device_properties> = 328;
template <> inline constexpr uint32_t kFirstSize<tgt_grid> = 32;
template <> inline constexpr uint32_t kFirstSize<tgt_native_handles> = 32;
template <> inline constexpr uint32_t kFirstSize<tgt_plugin_properties> = 32;
template <> inline constexpr uint32_t kFirstSize<tgt_task_runner> = 24;

namespace detail {
[[gnu::cold]] Status check_other_size(const uint32_t *size, uint32_t first_size, uint32_t own_size,
                                      bool is_input, const char *parameter);
} // namespace detail

/// Checks a struct that begins with its size. One that is `const` is read, so a newer caller must
/// have left zero what this library does not know.
template <typename T> Status require_sized(T *value, const char *parameter) {
  constexpr uint32_t kFirst = kFirstSize<std::remove_const_t<T>>;
  static_assert(kFirst != 0 && kFirst <= sizeof(T));
  TGT_TRY(require(value, parameter));
  if (value->size == sizeof(T)) [[likely]]
    return {};
  return detail::check_other_size(&value->size, kFirst, sizeof(T), std::is_const_v<T>, parameter);
}

/// Fills as much of a caller's struct as both sides know.
template <typename T> void fill_sized(T *target, T value) {
  value.size = std::min<uint32_t>(target->size, sizeof value);
  std::memcpy(target, &value, value.size);
}

/// What a tgt_stream stands for.
struct OpenStream {
  Queue queue;
  Streams::Record *record = nullptr; ///< Null for the blocking stream.
};

namespace detail {
extern std::array<std::atomic<Device *>, kMaxDevices> open_devices;
Result<Device *> open_device(int number);
Result<OpenStream> find_stream(tgt_stream stream);
} // namespace detail

/// Opens the device on first use.
inline Result<Device *> find_device(int number) {
  if (number >= 0 && number < kMaxDevices) [[likely]] {
    if (Device *device = detail::open_devices[number].load(std::memory_order_acquire)) [[likely]]
      return device;
  }
  return detail::open_device(number);
}

inline Result<OpenStream> find_stream(tgt_stream stream) {
  if (stream.handle >> 32U != TGT_BLOCKING_STREAM_BIT >> 32U)
    return detail::find_stream(stream);
  TGT_TRY_VALUE(device, find_device(static_cast<int>(stream.handle)));
  return OpenStream{{device}};
}

/// Calls `work(queue)`, and lets `Streams::drain` know that the stream has work.
template <typename Work>
[[gnu::always_inline]] inline Status enqueue(tgt_stream stream, Work work) {
  TGT_TRY_VALUE(open, find_stream(stream));
  const auto note_work = [&] {
    if (open.record)
      open.queue.device->streams().note_work(open.queue.stream, *open.record);
  };
  // Before, for work that runs during the call; after, in case a drain has come by meanwhile.
  note_work();
  Status status = work(open.queue);
  note_work();
  return status;
}

} // namespace libtarget::api

#pragma once

#include "core/device.h"
#include "core/events.h"

#include <cstring>

namespace libtarget {

/// Where work goes: one of a device's streams, or with a null stream the device itself, in which
/// case each call returns when its work is done.
struct Queue {
  Device *device = nullptr;
  tgt_plugin_stream *stream = nullptr;

  /// Whether a copy of this size is best made by the caller, with no call to the plugin.
  bool copies_directly(size_t bytes) const {
    constexpr size_t kLargestDirectCopy = size_t{64} << 10U;
    return !stream && bytes <= kLargestDirectCopy && device->is_addressable();
  }

  /// `name` is the variable's, for observers.
  Status copy(tgt_copy_direction direction, void *to, const void *from, size_t bytes,
              const char *name = nullptr) const {
    if (Observer::any()) [[unlikely]]
      return copy_observed(*this, direction, to, from, bytes, name);
    return copy_unobserved(direction, to, from, bytes);
  }

  Status copy_unobserved(tgt_copy_direction direction, void *to, const void *from,
                         size_t bytes) const {
    if (copies_directly(bytes)) [[likely]] {
      std::memmove(to, from, bytes);
      return {};
    }
    if (direction == TGT_COPY_ON_DEVICE)
      return copy_on_device(static_cast<char *>(to), static_cast<const char *>(from), bytes);
    return device->driver().call(&tgt_plugin::copy, stream, direction, to, from, bytes);
  }

  Status fill(void *address, uint8_t value, size_t bytes) const;

  /// A failure on a stream of the program's also stays for the program's own wait.
  Status wait() const {
    if (!stream)
      return {};
    Status waited = device->driver().call(&tgt_plugin::wait_stream, stream);
    if (!waited.ok()) [[unlikely]]
      device->streams().keep_failure(stream, waited);
    return waited;
  }

  Event copy_event(tgt_copy_direction direction, const void *to, const void *from,
                   size_t bytes) const;

private:
  [[gnu::cold]] static Status copy_observed(Queue queue, tgt_copy_direction direction, void *to,
                                            const void *from, size_t bytes, const char *name);
  Status copy_on_device(char *to, const char *from, size_t bytes) const;
  Status fill_unobserved(void *address, uint8_t value, size_t bytes) const;
};

/// One of the device's own streams, for as long as this lives. It is null on a device that has none
/// to lend, where work is finished when its call returns. The borrower waits for it in the end.
class BorrowedStream {
public:
  explicit BorrowedStream(Device &device) : queue_{&device} {}
  BorrowedStream(const BorrowedStream &) = delete;
  ~BorrowedStream() {
    if (queue_.stream) [[unlikely]]
      driver().table->return_stream(driver().device, queue_.stream);
  }

  Status borrow() {
    return driver().table->borrow_stream ? driver().call(&tgt_plugin::borrow_stream, &queue_.stream)
                                         : Status();
  }
  Queue queue() const { return queue_; }

private:
  const Driver &driver() const { return queue_.device->driver(); }

  Queue queue_;
};

} // namespace libtarget

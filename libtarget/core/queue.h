#pragma once

#include "core/device.h"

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

  Status copy(tgt_copy_direction direction, void *to, const void *from, size_t bytes) const {
    if (copies_directly(bytes)) [[likely]] {
      std::memmove(to, from, bytes);
      return {};
    }
    return device->driver().call(&tgt_plugin::copy, stream, direction, to, from, bytes);
  }

  Status fill(void *address, uint8_t value, size_t bytes) const;

  Status wait() const {
    return stream ? device->driver().call(&tgt_plugin::wait_stream, stream) : Status();
  }
};

} // namespace libtarget

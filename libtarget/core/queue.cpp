#include "core/queue.h"

namespace libtarget {

Event Queue::copy_event(tgt_copy_direction direction, const void *to, const void *from,
                        size_t bytes) const {
  const bool to_host = direction == TGT_COPY_TO_HOST;
  return {.kind = Event::Kind::kCopy,
          .device = device,
          .host_address = reinterpret_cast<uintptr_t>(to_host ? to : from),
          .device_address = reinterpret_cast<uintptr_t>(to_host ? from : to),
          .bytes = bytes,
          .stream = stream,
          .direction = direction};
}

Status Queue::copy_observed(Queue queue, tgt_copy_direction direction, void *to, const void *from,
                            size_t bytes, const char *name) {
  Event event = queue.copy_event(direction, to, from, bytes);
  event.name = name;
  return observe(event, [&] { return queue.copy_unobserved(direction, to, from, bytes); });
}

Status Queue::copy_on_device(char *to, const char *from, size_t bytes) const {
  const auto copy_part = [&](void *target, const void *source, size_t part) {
    return device->driver().call(&tgt_plugin::copy, stream, TGT_COPY_ON_DEVICE, target, source,
                                 part);
  };
  const auto distance = static_cast<size_t>(std::abs(to - from));
  if (distance >= bytes || device->is_addressable())
    return copy_part(to, from, bytes);

  // CUDA and HIP leave the result of an overlapping copy undefined.
  constexpr size_t kStagingBytes = size_t{16} << 20U;
  TGT_TRY_VALUE(staging,
                device->pool().allocate(std::min(bytes, kStagingBytes), MemoryPool::kMinAlignment));
  Status copied = unless_heap_is_full([&] {
    auto *between = reinterpret_cast<void *>(staging.address);
    for (size_t done = 0; done < bytes; done += kStagingBytes) {
      const size_t part = std::min(kStagingBytes, bytes - done);
      const size_t offset = to < from ? done : bytes - done - part;
      TGT_TRY(copy_part(between, from + offset, part));
      TGT_TRY(copy_part(to + offset, between, part));
    }
    return Status();
  });
  copied = first_failure(std::move(copied), wait());
  device->pool().release(staging);
  return copied;
}

Status Queue::fill(void *address, uint8_t value, size_t bytes) const {
  if (!Observer::any())
    return fill_unobserved(address, value, bytes);
  return observe(
      {Event::Kind::kFill, device, nullptr, 0, reinterpret_cast<uintptr_t>(address), bytes, stream},
      [&] { return fill_unobserved(address, value, bytes); });
}

Status Queue::fill_unobserved(void *address, uint8_t value, size_t bytes) const {
  if (device->driver().table->fill)
    return device->driver().call(&tgt_plugin::fill, stream, address, value, bytes);

  constexpr size_t kPatternBytes = size_t{1} << 20U;
  const std::vector<uint8_t> pattern(std::min(bytes, kPatternBytes), value);
  Status copied;
  for (size_t done = 0; done < bytes && copied.ok(); done += pattern.size())
    copied = copy_unobserved(TGT_COPY_TO_DEVICE, static_cast<char *>(address) + done,
                             pattern.data(), std::min(pattern.size(), bytes - done));
  // The pattern must outlive the copies.
  return first_failure(std::move(copied), wait());
}

} // namespace libtarget

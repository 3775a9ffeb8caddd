#include "core/queue.h"

namespace libtarget {

Status Queue::fill(void *address, uint8_t value, size_t bytes) const {
  if (device->driver().table->fill)
    return device->driver().call(&tgt_plugin::fill, stream, address, value, bytes);

  constexpr size_t kPatternBytes = size_t{1} << 20U;
  const std::vector<uint8_t> pattern(std::min(bytes, kPatternBytes), value);
  Status copied;
  for (size_t done = 0; done < bytes && copied.ok(); done += pattern.size())
    copied = copy(TGT_COPY_TO_DEVICE, static_cast<char *>(address) + done, pattern.data(),
                  std::min(pattern.size(), bytes - done));
  // The pattern must outlive the copies.
  Status waited = wait();
  return copied.ok() ? std::move(waited) : std::move(copied);
}

} // namespace libtarget

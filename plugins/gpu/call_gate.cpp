#include "gpu/call_gate.h"

#include <thread>

namespace libtarget::gpu {

bool CallGate::drain(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const uint32_t own_calls = is_inside ? 1 : 0;
  while (state_ / kOneCall > own_calls) {
    if (std::chrono::steady_clock::now() >= deadline)
      return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  is_drained_ = true;
  is_drained_.notify_all();
  return true;
}

} // namespace libtarget::gpu

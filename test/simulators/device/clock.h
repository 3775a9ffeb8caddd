#pragma once

#include <cstdint>
#include <ctime>

namespace gpusim {

/// The host's time serves every clock of a device.
inline uint64_t nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

} // namespace gpusim

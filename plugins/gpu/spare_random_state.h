#pragma once

namespace libtarget::gpu {

/// While one exists, `rand` and `srand` work on a spare state, so the program's sequence goes on
/// unchanged afterwards. That holds for every thread, so keep it brief.
class SpareRandomState {
public:
  SpareRandomState();
  SpareRandomState(const SpareRandomState &) = delete;
  ~SpareRandomState();
};

} // namespace libtarget::gpu

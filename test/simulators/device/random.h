#pragma once

#include <cstdint>

namespace gpusim {

/// A linear congruential generator, so that a seed means the same with every standard library.
class Random {
public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t below(uint64_t bound) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    const uint64_t mixed = (state_ ^ (state_ >> 32)) * 0x9e3779b97f4a7c15U;
    return (mixed >> 24) % bound;
  }

private:
  uint64_t state_;
};

} // namespace gpusim

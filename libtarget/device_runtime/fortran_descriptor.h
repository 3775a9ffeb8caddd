/// How flang describes an array to its library.
#pragma once

#include "gpu.h"

namespace libtarget::gpu {

/// `CFI_cdesc_t`.
struct Descriptor {
  static constexpr int8_t kDerived = 42;
  static constexpr int8_t kWideCharacters[] = {43, 44};
  static constexpr uint8_t kAllocatable = 2;
  static constexpr size_t kMaxRank = 15;

  struct Dimension {
    int64_t lower;
    int64_t extent;
    int64_t stride_bytes;
  };

  size_t count() const {
    size_t product = 1;
    for (uint8_t i = 0; i < rank; ++i)
      product *= dimensions[i].extent;
    return product;
  }

  /// In array element order. A scalar stands for every element.
  char *element(size_t index) const {
    char *place = base;
    for (uint8_t i = 0; i < rank; index /= dimensions[i++].extent)
      place += static_cast<int64_t>(index % dimensions[i].extent) * dimensions[i].stride_bytes;
    return place;
  }

  char *base;
  size_t element_bytes;
  int32_t version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute;
  uint8_t extra;
  Dimension dimensions[kMaxRank]; ///< Only `rank` of them exist.
};

} // namespace libtarget::gpu

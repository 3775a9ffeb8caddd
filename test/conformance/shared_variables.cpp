// The ways that C++ adds to declare a shared variable. The kernel reverses each group's numbers.
#include "kernels.h"

#include <libtarget/device.h>

#ifndef KERNEL
#define KERNEL reverse_in_cpp
#endif

TGT_SHARED int32_t in_file[kReversed];
TGT_SHARED union {
  int32_t in_union[kReversed];
  float never_used;
};
template <typename T> TGT_SHARED T in_template[kReversed];

namespace named {
TGT_SHARED int32_t numbers[kReversed];
} // namespace named

struct Members {
  TGT_SHARED inline int32_t defined_here[kReversed];
  TGT_SHARED int32_t defined_below[kReversed];
  TGT_SHARED inline int32_t last;
};
int32_t Members::defined_below[kReversed];

template <typename T> struct Generic {
  TGT_SHARED inline T member[kReversed];
  static T *in_function() {
    TGT_SHARED T numbers[kReversed];
    return numbers;
  }
};

TGT_KERNEL void KERNEL(int32_t *numbers) {
  const auto in_lambda = [] {
    TGT_SHARED int32_t own[kReversed];
    return own;
  };
  const int64_t item = tgt_local_id(0);
  int32_t value = numbers[tgt_global_id(0)];
  const auto reverse_through = [&](int32_t *shared) {
    shared[item] = value;
    tgt_barrier();
    value = shared[Members::last - item];
  };
  if (item == 1)
    Members::last = static_cast<int32_t>(tgt_local_size(0)) - 1;
  // An odd number of times.
  reverse_through(in_file);
  reverse_through(in_union);
  reverse_through(in_template<int32_t>);
  reverse_through(named::numbers);
  reverse_through(Members::defined_here);
  reverse_through(Members::defined_below);
  reverse_through(Generic<int32_t>::member);
  reverse_through(Generic<int32_t>::in_function());
  reverse_through(in_lambda());
  numbers[tgt_global_id(0)] = value;
}

// Kernels, in C++, that use the rest of the kernel language.
#include "language.h"

#include <libtarget/device.h>

#include <cassert>

extern "C" {
int offset = 5;
double totals[2];
}

TGT_KERNEL void use_globals(double step) {
  tgt_atomic_add(&totals[tgt_global_id(0) % 2], step + offset);
}

namespace {

[[gnu::noinline]] int take_and_spoil(Large large, int index) {
  large.values[index] *= 2;
  return large.values[index] + large.values[8 - index];
}

float twice(float x) { return 2 * x; }

} // namespace

/// Each work-item changes its own copies of the parameters.
TGT_KERNEL void use_structs(Floats floats, Colour colour, bool flag, Mixed mixed, Large large,
                            double *out) {
  const int i = static_cast<int>(tgt_global_id(0));
  floats.z += static_cast<float>(i);
  large.values[i] += 100;
  tgt_barrier();
  const double results[] = {floats.x + floats.y * floats.z, 1.0 * colour.r + colour.g * colour.b,
                            flag ? mixed.scale * mixed.offset : 0,
                            1.0 * take_and_spoil(large, i) + large.values[i]};
  for (int k = 0; k < 4; ++k)
    out[4 * i + k] = results[k];
}

TGT_KERNEL void use_maths(double *out, double x) {
  const auto store = [&](double result) { *out++ = result; };
  for_each_maths_result(x, store);
  for_each_maths_result(static_cast<float>(x), store);
}

TGT_KERNEL void use_function_pointers(float *values) {
  static constexpr float (*kFunctions[])(float) = {twice, sqrtf, expf};
  const int64_t i = tgt_global_id(0);
  values[i] = kFunctions[i % 3](values[i]);
}

TGT_KERNEL void use_atomics(int *numbers) {
  const int i = static_cast<int>(tgt_global_id(0));
  tgt_atomic_sub(&numbers[0], i);
  tgt_atomic_min(&numbers[1], 7 - i);
  tgt_atomic_max(&numbers[2], i);
  tgt_atomic_xor(&numbers[3], 1 << (i % 7));
  tgt_fence();
  for (int seen = 0; !tgt_atomic_compare_exchange(&numbers[4], &seen, seen + 2);) {
  }
}

TGT_KERNEL void fail_at(int *passed, int item, int code) {
  if (tgt_global_id(0) == item)
    tgt_fail(code);
  tgt_barrier();
  assert(item != -2);
  passed[tgt_global_id(0)] = 1;
}

TGT_KERNEL void always_fail(int code) {
  tgt_barrier();
  tgt_fail(code);
}

/// A kernel may call another, as a function.
TGT_KERNEL void call_a_kernel(double step) { use_globals(2 * step); }

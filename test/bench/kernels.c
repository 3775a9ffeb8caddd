// The work on which host kernel speed is compared. The sizes are in kernel_speed.c.
#include <libtarget/device.h>

// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): one call fits them all.

TGT_KERNEL void empty(float *out, const float *a, const float *b, int n) {}

TGT_KERNEL void triad(float *out, const float *a, const float *b, int n) {
  const int64_t i = tgt_global_id(0);
  if (i < n)
    out[i] = a[i] + 3 * b[i];
}

TGT_KERNEL void stencil(float *out, const float *a, const float *b, int n) {
  const int x = (int)tgt_global_id(0), y = (int)tgt_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n];
}

TGT_KERNEL void tiled_matmul(float *out, const float *a, const float *b, int n) {
  TGT_SHARED float left[16][16], right[16][16];
  const int x = (int)tgt_local_id(0), y = (int)tgt_local_id(1), column = (int)tgt_global_id(0),
            row = (int)tgt_global_id(1);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    tgt_barrier();
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    tgt_barrier();
  }
  out[row * n + column] = sum;
}

TGT_KERNEL void tree_sum(float *out, const float *a, const float *b, int n) {
  TGT_SHARED float partial[256];
  const int x = (int)tgt_local_id(0);
  partial[x] = a[tgt_global_id(0)];
  for (int step = 128; step > 0; step /= 2) {
    tgt_barrier();
    if (x < step)
      partial[x] += partial[x + step];
  }
  if (x == 0)
    out[tgt_group_id(0)] = partial[0];
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)

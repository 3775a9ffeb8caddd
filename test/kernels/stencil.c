#include <libtarget/device.h>

/// Gives each inner point of an n by n field the sum of its four neighbours.
TGT_KERNEL void stencil(float *out, const float *in, int n) {
  const int x = (int)tgt_global_id(0), y = (int)tgt_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n];
}

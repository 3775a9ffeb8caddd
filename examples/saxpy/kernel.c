#include <libtarget/device.h>

TGT_KERNEL void saxpy(float a, const float *x, float *y, int64_t n) {
  const int64_t i = tgt_global_id(0);
  if (i < n)
    y[i] += a * x[i];
}

#include <libtarget/device.h>

/// y += a * x, with one work-item for each of n elements.
TGT_KERNEL void saxpy(float a, const float *x, float *y, int n) {
  const int64_t i = tgt_global_id(0);
  if (i < n)
    y[i] += a * x[i];
}

#include <libtarget/device.h>

/// One Jacobi step on rows `first`, `first + stride` and so on, one for each group along y.
TGT_KERNEL void relax(const double *old, double *next, int64_t width, int64_t first,
                      int64_t stride) {
  const int64_t column = tgt_global_id(0) + 1;
  const int64_t i = (first + tgt_group_id(1) * stride) * width + column;
  if (column < width - 1)
    next[i] = (old[i - width] + old[i + width] + old[i - 1] + old[i + 1]) / 4;
}

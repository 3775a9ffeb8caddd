#include <libtarget/device.h>

enum { kMaxTile = 16 };

/// out = a * b for n by n matrices, in square groups of up to 16 by 16.
TGT_KERNEL void tiled_matmul(float *out, const float *a, const float *b, int n) {
  TGT_SHARED float left[kMaxTile][kMaxTile], right[kMaxTile][kMaxTile];
  const int x = (int)tgt_local_id(0), y = (int)tgt_local_id(1), side = (int)tgt_local_size(0);
  const int column = (int)tgt_global_id(0), row = (int)tgt_global_id(1);
  float sum = 0;
  for (int tile = 0; tile < n; tile += side) {
    left[y][x] = row < n && tile + x < n ? a[row * n + tile + x] : 0;
    right[y][x] = tile + y < n && column < n ? b[(tile + y) * n + column] : 0;
    tgt_barrier();
    for (int k = 0; k < side; ++k)
      sum += left[y][k] * right[k][x];
    tgt_barrier();
  }
  if (row < n && column < n)
    out[row * n + column] = sum;
}

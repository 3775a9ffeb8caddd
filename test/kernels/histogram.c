#include <libtarget/device.h>

enum { kBins = 256 };

/// Adds to each of 256 bins how often its value occurs among n bytes, on a grid of any size.
TGT_KERNEL void histogram(uint32_t *bins, const uint8_t *bytes, int n) {
  TGT_SHARED uint32_t counts[kBins];
  const int64_t x = tgt_local_id(0), size = tgt_local_size(0);
  for (int64_t bin = x; bin < kBins; bin += size)
    counts[bin] = 0;
  tgt_barrier();
  for (int64_t i = tgt_global_id(0); i < n; i += size * tgt_num_groups(0))
    tgt_atomic_add(&counts[bytes[i]], 1);
  tgt_barrier();
  for (int64_t bin = x; bin < kBins; bin += size)
    tgt_atomic_add(&bins[bin], counts[bin]);
}

#include <libtarget/device.h>

/// Leaves the group's sum in partial[0]. The group may have any size.
static void reduce(float *partial) {
  const int x = (int)tgt_local_id(0);
  for (int count = (int)tgt_local_size(0); count > 1; count = (count + 1) / 2) {
    tgt_barrier();
    if (x < count / 2)
      partial[x] += partial[x + (count + 1) / 2];
  }
}

/// Gives each group the sum of its part of n values. Needs a float of shared memory per work-item.
TGT_KERNEL void tree_sum(float *sums, const float *values, int n) {
  float *partial = tgt_shared_memory();
  const int64_t i = tgt_global_id(0);
  partial[tgt_local_id(0)] = i < n ? values[i] : 0;
  reduce(partial);
  if (tgt_local_id(0) == 0)
    sums[tgt_group_id(0)] = partial[0];
}

// Between them, these use every part of the kernel ABI.
#include "kernels.h"

#include <libtarget/device.h>

uint32_t total = 1000;

TGT_KERNEL void transform(uint32_t *to, const uint32_t *from, Affine by, int64_t count) {
  const int64_t i = tgt_global_id(1) * tgt_num_groups(0) * tgt_local_size(0) + tgt_global_id(0);
  if (i < count)
    to[i] = by.scale * from[i] + by.offset;
}

/// Adds the numbers to `total`. Each work-item needs a word of dynamic shared memory.
TGT_KERNEL void accumulate(const uint32_t *numbers) {
  uint32_t *staged = tgt_shared_memory();
  staged[tgt_local_id(0)] = numbers[tgt_global_id(0)];
  tgt_barrier();
  tgt_atomic_add(&total, staged[tgt_local_size(0) - 1 - tgt_local_id(0)]);
}

TGT_KERNEL void fail_with(int32_t code) { tgt_fail(code); }

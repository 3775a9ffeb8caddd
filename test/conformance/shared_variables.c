// Each way in which C declares a shared variable. The kernel reverses each group's numbers.
#include "kernels.h"

#include <libtarget/device.h>

#ifndef KERNEL
#define KERNEL reverse_in_c
#endif

TGT_SHARED int32_t in_file[kReversed], beside_it[kReversed];
TGT_SHARED struct {
  int8_t padding;
  int32_t numbers[kReversed];
} in_struct;
TGT_SHARED volatile int32_t in_volatile[kReversed];
TGT_SHARED int32_t last;
TGT_SHARED int32_t *pointer;

__attribute__((noinline)) static int32_t *in_helper(void) {
  TGT_SHARED int32_t numbers[kReversed];
  return numbers;
}

__attribute__((noinline)) static int32_t opposite(int32_t item) { return last - item; }

TGT_KERNEL void KERNEL(int32_t *numbers) {
  TGT_SHARED int32_t in_kernel[kReversed];
  const int32_t item = (int32_t)tgt_local_id(0);
  if (item == 1) {
    last = (int32_t)tgt_local_size(0) - 1;
    pointer = numbers + tgt_group_id(0) * tgt_local_size(0);
  }
  tgt_barrier();
  // Five steps reverse the numbers, and each reads what another work-item wrote.
  in_file[item] = pointer[item];
  tgt_barrier();
  beside_it[item] = in_file[opposite(item)];
  tgt_barrier();
  in_struct.numbers[item] = beside_it[opposite(item)];
  tgt_barrier();
  in_volatile[item] = in_struct.numbers[opposite(item)];
  tgt_barrier();
  in_helper()[item] = in_volatile[opposite(item)];
  tgt_barrier();
  in_kernel[item] = in_helper()[opposite(item)];
  tgt_barrier();
  pointer[item] = in_kernel[item];
}

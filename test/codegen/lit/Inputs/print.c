#include <libtarget/device.h>

#include <stdio.h>

TGT_KERNEL void print(int number) {
  tgt_printf("item %ld has %d, %.1f and %s\n", tgt_global_id(0), number, number / 2.0, "a string");
  tgt_barrier();
  if (tgt_local_id(0) == 0)
    puts("done");
}

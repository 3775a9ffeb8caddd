#include <libtarget/device.h>

/// Does nothing, with the parameters of a typical small kernel.
TGT_KERNEL void empty(float *data, int32_t count) {
  (void)data;
  (void)count;
}

#ifndef LIBTARGET_TEST_ABI_KERNELS_H
#define LIBTARGET_TEST_ABI_KERNELS_H

#include <stdint.h>

typedef struct Affine {
  int16_t scale;
  uint32_t offset;
} Affine;

#endif

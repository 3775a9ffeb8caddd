#ifndef LIBTARGET_TEST_CONFORMANCE_KERNELS_H
#define LIBTARGET_TEST_CONFORMANCE_KERNELS_H

#include <stdint.h>

/// Passed by value, after a parameter that leaves it padding to skip.
typedef struct Record {
  int8_t tag;
  double weight;
  int16_t parts[5];
} Record;

enum { kOwnSharedWords = 256, kReversed = 96 };

#endif

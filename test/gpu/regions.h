#ifndef LIBTARGET_TEST_REGIONS_H
#define LIBTARGET_TEST_REGIONS_H

#include <stdint.h>

/// What a region of regions.c finds when it runs.
typedef struct Findings {
  uint32_t teams;
  uint32_t threads;
  uint32_t has_launch_environment;
  uint32_t counters; ///< Of the launch environment, added up.
  uint32_t shared_bytes;
  uint32_t device_count;
  uint32_t device_number;
  int32_t constructed;
  uint64_t indirect_call_count;
  uint64_t first_indirect_call[2];
} Findings;

#endif

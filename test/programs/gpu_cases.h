// For the cases that test the device runtime.
#ifndef LIBTARGET_TEST_GPU_CASES_H
#define LIBTARGET_TEST_GPU_CASES_H

#include "cases.h"

/// Around a warp of 32 and a wave of 64. A generic kernel gives up one of either.
enum { kMostThreads = 256 };
static const int kTeamSizes[] = {1, 2, 7, 32, 33, 64, 65, 96, 191};

#pragma omp begin declare target
/// Keeps the optimiser from making a kernel SPMD, as any call that it does not know would.
static inline void stay_generic(void) {
#pragma omp taskyield
}
#pragma omp end declare target

#endif

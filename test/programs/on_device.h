// A region that shows that it ran on a device, with the image's variables in place.
#ifndef LIBTARGET_TEST_ON_DEVICE_H
#define LIBTARGET_TEST_ON_DEVICE_H

#include "cases.h"

int answer = 42; // NOLINT(misc-definitions-in-headers): each program is one file.
#pragma omp declare target enter(answer)

static inline void expect_device_answers(int device) {
  int seen = 0;
#pragma omp target device(device) map(from : seen)
  seen = omp_is_initial_device() ? -1 : answer;
  EXPECT(seen == 42);
}

static inline void expect_answer(void) { expect_device_answers(0); }

#endif

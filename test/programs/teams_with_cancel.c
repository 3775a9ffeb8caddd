// An image that cancels loops, each of which needs a team to be cancelled in.
#include "cases.h"

static int iterations(int cancels) {
  int done[64] = {0};
#pragma omp target teams distribute parallel for map(done)
  for (int i = 0; i < 64; ++i) {
#pragma omp cancel for if (cancels)
#pragma omp cancellation point for
    done[i] = 1;
  }
  int count = 0;
  for (int i = 0; i < 64; ++i)
    count += done[i];
  return count;
}

// one_launch_alone_is_cancelled-env: OMP_CANCELLATION=true
CASE(one_launch_alone_is_cancelled) {
  for (int launch = 0; launch < 1000; ++launch)
    EXPECT(iterations(launch == 500) == (launch == 500 ? 0 : 64));
}

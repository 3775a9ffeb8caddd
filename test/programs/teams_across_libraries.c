// A team whose loop is in a shared library, which is this file again.
#pragma omp begin declare target
void count_once(int *counts, int length);
#pragma omp end declare target

#ifdef IS_THE_LIBRARY

void count_once(int *counts, int length) {
#pragma omp distribute parallel for
  for (int i = 0; i < length; ++i)
    ++counts[i];
}

#else

#include "cases.h"

CASE(the_loop_finds_its_team) {
  int counts[100] = {0};
#pragma omp target teams map(counts)
  count_once(counts, 100);
  for (int i = 0; i < 100; ++i)
    EXPECT(counts[i] == 1);
}

#endif

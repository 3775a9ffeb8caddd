// A team whose loop is two shared libraries away. This file is each of them too.
void count_once(int *counts, int length);
void pass_on(int *counts, int length);

#if defined(WITHOUT_OPENMP)

void pass_on(int *counts, int length) { count_once(counts, length); }

#elif defined(WITH_THE_LOOP)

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
  pass_on(counts, 100);
  for (int i = 0; i < 100; ++i)
    EXPECT(counts[i] == 1);
}

#endif

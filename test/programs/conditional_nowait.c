// OpenMP 6.0's `nowait(condition)`, which needs the compiler plugin.
#include "cases.h"

CASE(a_false_condition_waits) {
  const volatile int is_deferred = 0;
  for (int round = 0; round < 100; ++round) {
    int value = round;
#pragma omp target map(value) nowait(is_deferred)
    ++value;
    EXPECT(value == round + 1);
#pragma omp target map(value) nowait(0)
    ++value;
    EXPECT(value == round + 2);
  }
}

CASE(a_true_one_does_not) {
  static _Atomic int may_end;
  _Atomic int *flag = &may_end;
#pragma omp target is_device_ptr(flag) nowait(1)
  while (!*flag)
    sched_yield();
  may_end = 1;
#pragma omp taskwait
}

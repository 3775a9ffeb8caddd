// Tasks that are not complete when they end. In other programs the link drops the code for them.
#include "gpu_cases.h"

// Clang takes the variable of a `detach` clause to be read there.
#pragma clang diagnostic ignored "-Wuninitialized"

#pragma omp begin declare target
/// Appends a digit.
static void note(int *log, int digit) { *log = *log * 10 + digit; }
#pragma omp end declare target

// a_detached_task_holds_up_only_those_that_depend_on_it-env: LIBOMPTARGET_STACK_SIZE=16K
CASE(a_detached_task_holds_up_only_those_that_depend_on_it) {
  int log = 0, first = 0, second = 0, other = 0;
#pragma omp target map(log, first, second, other)
  {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : first) shared(log)
    note(&log, 1);
#pragma omp task depend(in : first) depend(out : second) shared(log)
    note(&log, 4);
#pragma omp task depend(in : second) shared(log)
    note(&log, 5);
#pragma omp taskgroup
#pragma omp task depend(inout : other) shared(log)
    note(&log, 2);
#pragma omp task depend(in : other) shared(log)
    {
#pragma omp taskwait
      note(&log, 3);
      omp_fulfill_event(event);
    }
#pragma omp taskwait
    note(&log, 6);

#pragma omp task detach(event) depend(out : first) if (0) shared(log)
    note(&log, 7);
#pragma omp task depend(in : first) shared(log)
    note(&log, 9);
    note(&log, 8);
    omp_fulfill_event(event);
  }
  EXPECT(log == 123456789);
}

// another_warp_fulfils_an_event-env: LIBOMPTARGET_STACK_SIZE=16K
CASE(another_warp_fulfils_an_event) {
  uintptr_t events[2] = {0};
  int results[2] = {0}, seen[2] = {0};
#pragma omp target parallel num_threads(65) map(events, results, seen)
  for (int i = 0; i < 2; ++i) {
    omp_event_handle_t event = 0;
    if (omp_get_thread_num() == 0) {
#pragma omp task detach(event) depend(out : results[i])
      __atomic_store_n(&events[i], event, __ATOMIC_RELEASE);
#pragma omp task depend(in : results[i])
      seen[i] = results[i];
      if (i == 0) {
#pragma omp taskwait depend(inout : results[i])
        seen[i] *= 2;
      }
    } else if (omp_get_thread_num() == 64) {
      while (!(event = __atomic_load_n(&events[i], __ATOMIC_ACQUIRE)))
        ;
      results[i] = 7;
      omp_fulfill_event(event);
    }
#pragma omp barrier
#pragma omp masked filter(64)
    ++seen[i];
  }
  EXPECT(seen[0] == 15 && seen[1] == 8);
}

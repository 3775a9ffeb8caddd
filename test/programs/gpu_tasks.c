// Tasks that are not complete when they end, for which other programs' links drop the code, and
// stacks that the linker cannot size.
#include "gpu_cases.h"

// Clang takes the variable of a `detach` clause to be read there.
#pragma clang diagnostic ignored "-Wuninitialized"

#pragma omp begin declare target
/// Appends a digit.
static void note(int *log, int digit) { *log = *log * 10 + digit; }
#pragma omp end declare target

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

CASE(the_next_thread_fulfils_an_event) {
  uintptr_t handle = 0;
  int log = 0;
#pragma omp target parallel num_threads(2) map(handle, log)
  {
    omp_event_handle_t event = 0;
    if (omp_get_thread_num() == 0) {
#pragma omp task detach(event)
      __atomic_store_n(&handle, event, __ATOMIC_RELEASE);
#pragma omp taskwait
      note(&log, 2);
    } else {
      while (!(event = __atomic_load_n(&handle, __ATOMIC_ACQUIRE)))
        ;
      note(&log, 1);
      omp_fulfill_event(event);
    }
  }
  EXPECT(log == 12);
}

#pragma omp begin declare target
/// Each level takes 200 bytes and more.
static int descend(int depth) {
  volatile int own[50];
  own[depth % 50] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + own[depth % 50];
}
#pragma omp end declare target

static int sum_by_recursion(int depth) {
#pragma omp target map(depth)
  depth = descend(depth);
  return depth;
}

CASE(tasks_and_recursion_get_more_stack_than_a_driver_offers) {
  int sum = 0;
#pragma omp target parallel num_threads(2) map(sum)
#pragma omp task
  {
    volatile int numbers[400];
    for (int i = 0; i < 400; ++i)
      numbers[i] = i;
#pragma omp atomic
    sum += numbers[399 - omp_get_thread_num()];
  }
  EXPECT(sum == 797 && sum_by_recursion(20) == 210);
}

// a_full_stack_names_its_setting-status: 1
// a_full_stack_names_its_setting-DAG: libtarget:0
// a_full_stack_names_its_setting-DAG: stack has overflowed; raise LIBOMPTARGET_STACK_SIZE
// a_full_stack_names_its_setting: libtarget: error: {{.*}}sum_by_recursion{{.*}} failed
CASE(a_full_stack_names_its_setting) { sum_by_recursion(100000); }

// the_stack_grows_on_request-env: LIBOMPTARGET_STACK_SIZE=100K
CASE(the_stack_grows_on_request) { EXPECT(sum_by_recursion(200) == 20100); }

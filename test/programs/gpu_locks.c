// Threads that wait for each other, and above all for those of their own warp or wave.
#include "gpu_cases.h"

enum { kTeams = 2, kThreads = 70, kAll = kTeams * kThreads };

#pragma omp begin declare target
omp_lock_t locks[2];
omp_nest_lock_t nest;
int total;

[[gnu::noinline]] static void enter(int index) { omp_set_lock(&locks[index]); }
[[gnu::noinline]] static void leave(int index) { omp_unset_lock(&locks[index]); }

/// Others get to run between the read and the write.
static void increase(volatile int *count) {
  const int old = *count;
  for (int i = 0; i < 8; ++i)
    (void)*count;
  *count = old + 1;
}
#pragma omp end declare target

static void init_locks(void) {
#pragma omp target
  {
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
    omp_init_nest_lock(&nest);
  }
}

CASE(every_thread_may_set_or_test_one_lock) {
  int counts[3] = {0};
  init_locks();
#pragma omp target teams num_teams(kTeams) thread_limit(kThreads) map(counts)
#pragma omp parallel
  {
    for (int i = 0; i < 2; ++i) {
      omp_set_lock(&locks[0]);
      increase(&counts[0]);
      omp_unset_lock(&locks[0]);
    }
#pragma omp barrier
    for (int done = 0; !done;) {
      if (omp_test_lock(&locks[1])) {
        increase(&counts[1]);
        omp_unset_lock(&locks[1]);
        done = 1;
      }
    }
    omp_set_nest_lock(&nest);
    counts[2] += omp_test_nest_lock(&nest);
    omp_unset_nest_lock(&nest);
    increase(&counts[2]);
    omp_unset_nest_lock(&nest);
  }
  EXPECT(counts[0] == 2 * kAll && counts[1] == kAll && counts[2] == 3 * kAll);
}

CASE(locks_nest_across_functions_critical_sections_and_reductions) {
  int sum = 0;
  init_locks();
#pragma omp target teams distribute parallel for num_teams(kTeams) thread_limit(kThreads)          \
    reduction(+ : sum)
  for (int i = 0; i < 100; ++i) {
    if (i % 2 == 0)
      enter(0);
#pragma omp critical
    {
      enter(1);
      sum += ++total;
      leave(1);
    }
    if (i % 2 == 0)
      leave(0);
  }
  EXPECT(sum == 5050);
}

CASE(a_lock_may_be_held_across_a_barrier) {
  int order = 0;
  init_locks();
#pragma omp target parallel num_threads(2) map(order)
  {
    if (omp_get_thread_num() == 1)
      enter(0);
#pragma omp barrier
    if (omp_get_thread_num() == 0)
      enter(0);
    order = 10 * order + omp_get_thread_num() + 1;
    leave(0);
  }
  EXPECT(order == 21);
}

#pragma omp begin declare target
static void count_down(int depth, int *count) {
  if (depth == 0)
    return;
  count_down(depth - 1, count);
#pragma omp task
  {
    enter(0);
    increase(count);
    leave(0);
  }
}
#pragma omp end declare target

CASE(tasks_and_recursive_functions_take_locks) {
  int count = 0;
  init_locks();
#pragma omp target parallel num_threads(kThreads) map(count)
  count_down(omp_get_thread_num() % 3, &count);
  EXPECT(count == kThreads - 1);
}

CASE(a_program_may_spin_on_its_own_flags) {
  int turn = 0, flag = 0, count = 0;
#pragma omp target parallel num_threads(kThreads) map(turn, flag, count)
  {
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != kThreads - 1 - omp_get_thread_num())
      ;
    __atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
    while (__atomic_exchange_n(&flag, 1, __ATOMIC_ACQUIRE))
      ;
    increase(&count);
    __atomic_store_n(&flag, 0, __ATOMIC_RELEASE);
  }
  EXPECT(turn == kThreads && count == kThreads);
}

CASE(a_nestable_lock_tells_the_threads_of_two_kernels_apart) {
  int count = -1;
  init_locks();
#pragma omp target
  omp_set_nest_lock(&nest);
#pragma omp target map(count)
  count = omp_test_nest_lock(&nest);
  EXPECT(count == 0);
}

CASE(locks_and_atomics_work_on_private_variables) {
  int right = 0;
#pragma omp target teams distribute parallel for num_teams(kTeams) reduction(+ : right) map(total)
  for (int i = 0; i < 100; ++i) {
    omp_lock_t own;
    omp_init_lock(&own);
    omp_set_lock(&own);
    const int was_free = omp_test_lock(&own);
    omp_unset_lock(&own);

    long numbers[4] = {1, 1, 1, 1};
    int spare = 0;
#pragma omp atomic
    numbers[i % 4] *= i;
#pragma omp atomic
    *(i % 2 ? &spare : &total) += 1;
    right += !was_free && numbers[i % 4] == i && spare == i % 2;
  }
  EXPECT(right == 100);
}

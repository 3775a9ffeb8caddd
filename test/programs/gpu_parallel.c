// The device runtime's teams, parallel regions, synchronization and tasks.
#include "gpu_cases.h"

#include <assert.h>

CASE(every_thread_of_every_team_runs_once) {
  int runs[3][70] = {0};
#pragma omp target teams num_teams(3) thread_limit(70) map(runs)
#pragma omp parallel
  runs[omp_get_team_num()][omp_get_thread_num()] += omp_get_num_teams() * omp_get_num_threads();
  for (int i = 0; i < 3 * 70; ++i)
    EXPECT(runs[i / 70][i % 70] == 3 * 70);
}

#pragma omp begin declare target
static void pass_marks_round(volatile int *marks, int size, int *passed) {
  const int own = omp_get_thread_num();
  int is_right = omp_get_num_threads() == size;
  for (int round = 1; round <= 3; ++round) {
    marks[own] = round;
#pragma omp barrier
    is_right &= marks[size - 1 - own] == round;
#pragma omp barrier
  }
#pragma omp atomic
  *passed += is_right;
}
#pragma omp end declare target

CASE(barriers_hold_teams_of_any_size) {
  for (size_t i = 0; i < COUNT_OF(kTeamSizes); ++i) {
    const int size = kTeamSizes[i];
    int marks[kMostThreads], passed = 0;
    // The block has more threads than the region.
#pragma omp target teams num_teams(1) thread_limit(kMostThreads) map(passed) map(alloc : marks)
#pragma omp parallel num_threads(size)
    pass_marks_round(marks, size, &passed);
    EXPECT(passed == size);

#pragma omp target teams num_teams(1) thread_limit(kMostThreads) map(passed) map(alloc : marks)
    for (int round = 0; round < 2; ++round) {
      stay_generic();
#pragma omp parallel num_threads(size)
      pass_marks_round(marks, size, &passed);
    }
    EXPECT(passed == 3 * size);
  }
}

CASE(a_team_smaller_than_a_warp_runs_its_regions) {
  int runs = 0, size = 0;
#pragma omp target teams num_teams(1) thread_limit(8) map(runs, size)
  {
    stay_generic();
#pragma omp parallel reduction(+ : runs)
    {
      ++runs;
#pragma omp masked
      size = omp_get_num_threads();
    }
  }
  EXPECT(runs == size && size == 8);
}

// a_lower_limit_than_the_compiler_assumed_holds-env: OMP_TEAMS_THREAD_LIMIT=5
CASE(a_lower_limit_than_the_compiler_assumed_holds) {
  int runs = 0;
#pragma omp target teams num_teams(2) map(runs)
  {
    stay_generic();
#pragma omp parallel
#pragma omp atomic
    ++runs;
  }
  EXPECT(runs == 10);
}

CASE(serial_code_shares_its_variables_with_regions) {
  int total = 0;
#pragma omp target teams num_teams(2) map(total)
  {
    // The second is too large for the team's own stack.
    int small = omp_get_team_num() + 1, large[600];
    for (int round = 0; round < 2; ++round) {
#pragma omp parallel for
      for (int i = 0; i < 600; ++i)
        large[i] = small * i;
      small += large[599] + large[1];
    }
#pragma omp atomic
    total += small;
  }
  EXPECT(total == 3 * 601 * 601);
}

#define EIGHT(each, p)                                                                             \
  each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) each(p##5) each(p##6) each(p##7)
#define FORTY(each) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4) EIGHT(each, 5)
#define DECLARE(n) int value##n = (n);
#define ADD(n) sum += value##n;

CASE(a_region_takes_many_variables) {
  int sum = 0;
  FORTY(DECLARE)
#pragma omp target parallel num_threads(1) map(sum)
      {FORTY(ADD)} EXPECT(sum == 1340);
}

CASE(nested_regions_have_one_thread) {
  int right = 0;
#pragma omp target map(right)
  {
    assert(omp_get_level() == 0 && !omp_in_parallel() && omp_get_team_size(0) == 1);
#pragma omp parallel num_threads(5)
    {
      const int outer = omp_get_thread_num();
      int sum = 0;
#pragma omp parallel num_threads(3)
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
      for (int i = 1; i <= 4; ++i)
        sum += i * (omp_get_level() == 3 && omp_get_active_level() == 1 &&
                    omp_get_num_threads() == 1 && omp_get_thread_num() == 0 &&
                    omp_get_ancestor_thread_num(1) == outer && omp_get_team_size(1) == 5 &&
                    omp_get_ancestor_thread_num(2) == 0 && omp_get_team_size(4) == -1);
#pragma omp atomic
      right += sum == 10 && omp_get_level() == 1 && omp_get_thread_num() == outer;
    }
#pragma omp parallel if (right < 0)
    right += omp_get_level() == 1 && !omp_in_parallel() && omp_get_thread_num() == 0;
  }
  EXPECT(right == 6);
}

CASE(controls_belong_to_the_task_that_sets_them) {
  int right = 0;
#pragma omp target map(right)
  {
    omp_set_num_threads(6);
#pragma omp task shared(right)
    {
      omp_set_num_threads(3);
#pragma omp parallel
#pragma omp atomic
      right += 100 * (omp_get_max_threads() == 3 && !omp_in_explicit_task());
    }
#pragma omp taskwait
    for (int round = 0; round < 2; ++round) {
#pragma omp parallel
      {
        const int inherited = omp_get_max_threads();
        omp_set_num_threads(10 + omp_get_thread_num());
#pragma omp barrier
#pragma omp atomic
        right += inherited == 6 && omp_get_max_threads() == 10 + omp_get_thread_num();
      }
    }
  }
  EXPECT(right == 312);
}

CASE(single_masked_and_sections_pick_their_threads) {
  int singles = 0, masked = -1, sections[3] = {0};
#pragma omp target parallel num_threads(40) map(singles, masked, sections)
  {
#pragma omp single
    ++singles;
#pragma omp masked filter(37)
    masked = omp_get_thread_num() + singles;
#pragma omp sections
    {
      ++sections[0];
#pragma omp section
      ++sections[1];
#pragma omp section
      ++sections[2];
    }
  }
  EXPECT(singles == 1 && masked == 38 && sections[0] * sections[1] * sections[2] == 1);
}

CASE(copyprivate_reaches_every_thread) {
  int right = 0;
#pragma omp target teams num_teams(2) thread_limit(70) map(right)
#pragma omp parallel
  for (int round = 0; round < 2; ++round) {
    char letter = 0;
    _Alignas(64) int numbers[3] = {0};
#pragma omp single copyprivate(letter, numbers)
    {
      letter = 'a';
      numbers[2] = omp_get_team_num() + round + 1;
    }
#pragma omp atomic
    right += letter == 'a' && numbers[2] == omp_get_team_num() + round + 1 &&
             (uintptr_t)numbers % 64 == 0;
  }
  EXPECT(right == 280);
}

#pragma clang diagnostic ignored "-Watomic-alignment"
CASE(atomics_serve_types_that_no_instruction_does) {
  _Complex double sum = 0, copy = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(70) map(sum, copy)
  for (int i = 0; i < 140; ++i) {
#pragma omp atomic
    sum += __builtin_complex(1.0, 2.0);
#pragma omp atomic write
    copy = __builtin_complex((double)i, (double)-i);
  }
  EXPECT(__real__ sum == 140 && __imag__ sum == 280 && __real__ copy == -__imag__ copy);
}

CASE(critical_sections_and_locks_exclude_all_teams) {
  volatile int counts[3] = {0};
  omp_lock_t lock = {0};
  omp_nest_lock_t nest = {0};
#pragma omp target data map(counts) map(alloc : lock, nest)
  {
#pragma omp target
    {
      omp_init_lock(&lock);
      omp_init_nest_lock(&nest);
    }
#pragma omp target teams num_teams(2) thread_limit(70)
#pragma omp parallel
    {
#pragma omp critical
      counts[0] = counts[0] + 1;
      // One thread of each AMD wave at most, since the others could not wait for it.
      if (omp_get_thread_num() % 64 == 0) {
        for (int i = 0; i < 20; ++i) {
          omp_set_lock(&lock);
          counts[1] = counts[1] + 1 + omp_test_lock(&lock);
          omp_unset_lock(&lock);
          omp_set_nest_lock(&nest);
          counts[2] = counts[2] + omp_test_nest_lock(&nest);
          omp_unset_nest_lock(&nest);
          omp_unset_nest_lock(&nest);
        }
      }
    }
  }
  EXPECT(counts[0] == 140 && counts[1] == 80 && counts[2] == 160);
}

#pragma omp begin declare target
static int fibonacci(int n) {
  int a = n, b = 0;
  if (n > 1) {
#pragma omp task shared(a) untied
    a = fibonacci(n - 1);
#pragma omp task shared(b) if (n % 2)
    b = fibonacci(n - 2);
#pragma omp taskwait
  }
  return a + b;
}
#pragma omp end declare target

CASE(tasks_run_once_each) {
  int value = 0, finals = 0, sum = 0, last = 0, firsts = 0;
#pragma omp target parallel num_threads(4) map(value, finals, sum, last, firsts)
#pragma omp single
  {
    value = fibonacci(3);
#pragma omp task final(1) depend(out : finals)
#pragma omp task
    finals += omp_in_final() + omp_in_explicit_task();
#pragma omp task depend(in : finals)
    finals += 10 * omp_in_final();
    int is_first = 1;
#pragma omp taskloop num_tasks(4) firstprivate(is_first) lastprivate(last) reduction(+ : sum)
    for (int i = 30; i > 0; i -= 3) {
      sum += last = i;
#pragma omp atomic
      firsts += is_first;
      is_first = 0;
    }
  }
  EXPECT(value == 2 && finals == 2 && sum == 165 && last == 3 && firsts == 4);
}

// Clang warns of a comparison that it makes itself.
#pragma clang diagnostic ignored "-Wsign-compare"
CASE(a_taskloop_may_end_before_its_start) {
  for (int end = -9; end <= 9; end += 9) {
    int count = 0;
#pragma omp target map(count)
#pragma omp taskloop grainsize(4) shared(count)
    for (int i = 0; i < end; ++i)
      ++count;
    EXPECT(count == (end > 0 ? end : 0));
  }
}

// The device runtime's loops and reductions.
#include "gpu_cases.h"

#include <limits.h>

enum { kCount = 1000 };
static const int kCounts[] = {1, 5, 129, kCount};

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/// The directive runs each iteration once, for counts on either side of the number of threads.
#define EXPECT_EACH_ONCE(Index, ...)                                                               \
  for (size_t round = 0; round < COUNT_OF(kCounts); ++round) {                                     \
    const Index count = kCounts[round];                                                            \
    int runs[kCount + 1] = {0};                                                                    \
    PRAGMA(omp target __VA_ARGS__)                                                                 \
    for (Index i = 0; i < count; ++i)                                                              \
      ++runs[i];                                                                                   \
    for (Index i = 0; i <= kCount; ++i)                                                            \
      EXPECT(runs[i] == (i < count));                                                              \
  }

CASE(teams_share_a_loop) {
  EXPECT_EACH_ONCE(int, teams distribute parallel for)
  EXPECT_EACH_ONCE(unsigned, teams distribute num_teams(7))
  EXPECT_EACH_ONCE(size_t, teams distribute parallel for num_teams(3) dist_schedule(static, 100)
                   schedule(static, 3) thread_limit(7))
}

CASE(threads_ask_for_chunks) {
  EXPECT_EACH_ONCE(long, teams distribute parallel for num_teams(3) schedule(dynamic, 7))
  EXPECT_EACH_ONCE(unsigned, parallel for schedule(guided) num_threads(37))
}

CASE(static_schedules_assign_as_specified) {
  int blocks[10], chunks[10], huge[10], last = 0;
#pragma omp target parallel num_threads(4) map(from : blocks, chunks, huge) map(last)
  {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < 10; ++i)
      blocks[i] = omp_get_thread_num();
#pragma omp for schedule(static, 2) lastprivate(last)
    for (int i = 0; i < 10; ++i)
      chunks[last = i] = omp_get_thread_num();
#pragma omp for schedule(static, INT_MAX)
    for (int i = 0; i < 10; ++i)
      huge[i] = omp_get_thread_num();
  }
  for (int i = 0; i < 10; ++i)
    EXPECT(blocks[i] == "0001112233"[i] - '0' && chunks[i] == i / 2 % 4 && huge[i] == 0);
  EXPECT(last == 9);
}

CASE(the_runtime_schedule_is_followed) {
  for (omp_sched_t kind = omp_sched_static; kind <= omp_sched_auto; ++kind) {
    for (int chunk = 0; chunk <= 3; chunk += 3) {
      int runs[100] = {0}, threads[100], last = 0;
#pragma omp target map(runs, last) map(from : threads)
      {
        omp_set_schedule(kind, chunk);
#pragma omp parallel num_threads(10)
        for (int round = 0; round < 2; ++round) {
#pragma omp for schedule(runtime) lastprivate(last) nowait
          for (int i = 0; i < 50; ++i) {
            ++runs[last = round * 50 + i];
            threads[last] = omp_get_thread_num();
          }
        }
      }
      for (int i = 0; i < 100; ++i) {
        EXPECT(runs[i] == 1);
        EXPECT(kind != omp_sched_static || threads[i] == i % 50 / (chunk ? chunk : 5) % 10);
      }
      EXPECT(last % 50 == 49);
    }
  }
}

CASE(ordered_loops_keep_their_order) {
  int order[100], next = 0, sums[100] = {0}, threads = 0;
#pragma omp target parallel num_threads(70) map(from : order) map(next, sums, threads)
  {
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < 100; ++i) {
#pragma omp ordered
      order[next++] = i;
    }
#pragma omp for ordered(1)
    for (int i = 1; i < 100; ++i) {
#pragma omp ordered doacross(sink : i - 1)
      sums[i] = sums[i - 1] + i;
#pragma omp ordered doacross(source:)
    }
#pragma omp for reduction(max : threads)
    for (int i = 0; i < 70; ++i)
      threads = omp_get_thread_num() + 1;
  }
  for (int i = 0; i < 100; ++i)
    EXPECT(order[i] == i && sums[i] == i * (i + 1) / 2);
  EXPECT(threads == 70);
}

typedef struct Tally {
  unsigned char count;
  double sum;
} Tally;
#pragma omp declare reduction(merge:Tally : omp_out.count ^= omp_in.count,                         \
                                  omp_out.sum += omp_in.sum) initializer(omp_priv = {0, 0})

CASE(teams_of_any_size_reduce) {
  for (size_t i = 0; i < COUNT_OF(kTeamSizes); ++i) {
    const int size = kTeamSizes[i];
    short largest = -1;
    long sums[2] = {5, 0};
    Tally tally = {0, 0};
#pragma omp target teams num_teams(1) thread_limit(kMostThreads) map(largest, sums)
#pragma omp parallel num_threads(size) reduction(max : largest) reduction(+ : sums)
    {
      largest = (short)omp_get_thread_num();
      sums[0] += 1;
      sums[1] += (long)largest << 32;
    }
    EXPECT(largest == size - 1 && sums[0] == size + 5 && sums[1] == size * (size - 1L) << 31);

#pragma omp target teams num_teams(1) thread_limit(kMostThreads) map(tally)
    {
      stay_generic();
#pragma omp parallel num_threads(size) reduction(merge : tally)
      tally = (Tally){1, 0.5};
    }
    EXPECT(tally.count == size % 2 && tally.sum == size * 0.5);
  }
}

/// The compiler asks for a buffer with places for 1024.
CASE(any_number_of_teams_reduce) {
  const int shapes[][2] = {{1, 40}, {2, 1}, {33, 7}, {70, 70}, {1100, 2}};
  for (size_t i = 0; i < COUNT_OF(shapes); ++i) {
    const int teams = shapes[i][0], threads = shapes[i][1];
    long sum = 1, serial = 2;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads)            \
    reduction(+ : sum)
    for (int j = 1; j <= 3000; ++j)
      sum += j;
#pragma omp target teams num_teams(teams) thread_limit(threads) reduction(+ : serial)
    {
      stay_generic();
      serial += omp_get_team_num();
    }
    EXPECT(sum == 4501501);
    EXPECT(serial == 2 + teams * (teams - 1) / 2);

    long forked = 3;
#pragma omp target teams num_teams(teams) thread_limit(threads) reduction(+ : forked)
    {
      ++forked;
#pragma omp parallel for reduction(+ : forked)
      for (int j = 0; j < 10; ++j)
        forked += j;
    }
    EXPECT(forked == 3 + 46 * teams);
  }
}

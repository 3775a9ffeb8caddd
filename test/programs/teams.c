// Teams without clauses, which libtarget runs itself on a host device. Nothing here may ask OpenMP
// for a thread number, since the whole image would then keep its threads.
#include "cases.h"

// Often enough for a short loop to be tried without its threads.
enum { kRepeats = 1000, kLength = 100 };

#define EXPECT_EACH_ITERATION_ONCE(Index, clauses)                                                 \
  do {                                                                                             \
    int counts[kLength] = {0};                                                                     \
    for (int repeat = 0; repeat < kRepeats; ++repeat) {                                            \
      _Pragma(#clauses) for (Index i = 0; i < length; ++i)++ counts[i];                            \
    }                                                                                              \
    for (int i = 0; i < kLength; ++i)                                                              \
      EXPECT(counts[i] == kRepeats);                                                               \
  } while (0)

CASE(every_index_type) {
  volatile unsigned char length = kLength;
  EXPECT_EACH_ITERATION_ONCE(int32_t, omp target teams distribute parallel for);
  EXPECT_EACH_ITERATION_ONCE(uint32_t, omp target teams distribute parallel for);
  EXPECT_EACH_ITERATION_ONCE(int64_t, omp target teams distribute parallel for);
  EXPECT_EACH_ITERATION_ONCE(uint64_t, omp target teams distribute parallel for);
}

CASE(every_schedule) {
  volatile int length = kLength;
  EXPECT_EACH_ITERATION_ONCE(int, omp target teams distribute);
  EXPECT_EACH_ITERATION_ONCE(int, omp target teams distribute dist_schedule(static, 7));
  EXPECT_EACH_ITERATION_ONCE(int, omp target teams distribute parallel for dist_schedule(static, 7));
  EXPECT_EACH_ITERATION_ONCE(int, omp target teams distribute parallel for schedule(static, 3));
  EXPECT_EACH_ITERATION_ONCE(int, omp target teams distribute parallel for schedule(dynamic));
  EXPECT_EACH_ITERATION_ONCE(int, omp target teams distribute parallel for num_teams(2));
}

CASE(last_values_and_sums) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    int last = -1;
    int sum = 0;
#pragma omp target teams distribute parallel for lastprivate(last) map(from : last)
    for (int i = 0; i < kLength; ++i)
      last = i + repeat;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < kLength; ++i)
      sum += i;
    EXPECT(last == kLength - 1 + repeat && sum == kLength * (kLength - 1) / 2);
  }
}

CASE(many_captured_variables) {
  for (long repeat = 0; repeat < kRepeats; ++repeat) {
    long a = repeat + 1, b = a + 1, c = b + 1, d = c + 1, e = d + 1, f = e + 1, g = f + 1;
    long results[2];
#pragma omp target teams distribute parallel for map(from : results)
    for (int i = 0; i < 2; ++i)
      results[i] = (a - b + c - d + e - f + g) * (i + 1);
    EXPECT(results[0] == repeat + 4 && results[1] == 2 * results[0]);
  }
}

#define EXPECT_THE_HOSTS_THREADS(host, device)                                                     \
  for (int length = 1; length <= kLength; ++length) {                                              \
    pthread_t here[kLength];                                                                       \
    pthread_t there[kLength];                                                                      \
    _Pragma(#host) for (int i = 0; i < length; ++i) here[i] = pthread_self();                      \
    _Pragma(#device) for (int i = 0; i < length; ++i) there[i] = pthread_self();                   \
    EXPECT(memcmp(here, there, length * sizeof *here) == 0);                                       \
  }

CASE(static_schedules_agree_with_libomp) {
  EXPECT_THE_HOSTS_THREADS(omp parallel for num_threads(5), omp target parallel for num_threads(5))
  EXPECT_THE_HOSTS_THREADS(omp parallel for num_threads(5) schedule(static, 7),
                           omp target parallel for num_threads(5) schedule(static, 7))
}

CASE(inside_a_parallel_region) {
  int counts[2][kLength] = {{0}};
#pragma omp parallel for num_threads(2)
  for (int row = 0; row < 2; ++row) {
    int *own = counts[row];
#pragma omp target teams distribute parallel for map(own[ : kLength])
    for (int i = 0; i < kLength; ++i)
      ++own[i];
  }
  for (int i = 0; i < kLength; ++i)
    EXPECT(counts[0][i] == 1 && counts[1][i] == 1);
}

#define EXPECT_TWO_THREADS_EACH_TIME(clauses)                                                      \
  for (int repeat = 0; repeat < kRepeats && omp_get_max_threads() > 1; ++repeat) {                 \
    pthread_t threads[2];                                                                          \
    int sum = 0;                                                                                   \
    _Pragma(#clauses) for (int i = 0; i < 2; ++i) threads[i] = pthread_self();                     \
    EXPECT(threads[0] != threads[1] && sum == 0);                                                  \
  }

CASE(clauses_keep_the_threads) {
  EXPECT_TWO_THREADS_EACH_TIME(omp target teams distribute parallel for num_threads(2))
  EXPECT_TWO_THREADS_EACH_TIME(omp target teams distribute parallel for reduction(+ : sum))
}

// setting_keeps_the_threads-env: OMP_DYNAMIC=false
CASE(setting_keeps_the_threads) {
  EXPECT_TWO_THREADS_EACH_TIME(omp target teams distribute parallel for)
}

CASE(other_parallel_regions_keep_the_threads) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    int arrivals = 0;
#pragma omp target teams distribute map(arrivals)
    for (int i = 0; i < 1; ++i) {
      // These are passed just as the bounds of a combined loop would be.
      long lower = i, upper = i;
#pragma omp parallel firstprivate(lower, upper)
      if (lower == upper) {
#pragma omp atomic
        ++arrivals;
      }
    }
    EXPECT(arrivals == omp_get_max_threads());
  }
}

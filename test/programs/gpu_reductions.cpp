// Reductions of more than a word, whose moves among threads and teams the compiler plugin writes.
#include "gpu_cases.h"

#include <complex>

// NOLINTBEGIN(modernize-avoid-c-arrays, bugprone-narrowing-conversions): the types are the subject.

namespace {

/// More than a wave, and not a whole number of warps.
constexpr int kThreads = 70;
constexpr int kRounds = 3 * kThreads + 5;

template <typename T, int N, int Alignment = alignof(T)> struct alignas(Alignment) Vector {
  void operator+=(const Vector &other) {
    is_aligned &= other.is_aligned && reinterpret_cast<uintptr_t>(&other) % Alignment == 0;
    for (int i = 0; i < N; ++i)
      parts[i] += other.parts[i];
  }

  T parts[N]{};
  bool is_aligned = true;
};

/// Its bytes mean nothing anywhere else, nor after its end.
struct Counter {
  Counter() = default;
  Counter(const Counter &) = delete;
  ~Counter() { *count = -1000; }

  int storage = 0;
  int *count = &storage;
};

template <typename T> bool counts_up(const T *values, int count, int step) {
  for (int i = 0; i < count; ++i) {
    if (values[i] != static_cast<T>(step * (i + 1L)))
      return false;
  }
  return true;
}

} // namespace

CASE(small_arrays_and_structs_keep_every_byte) {
  using Wide = Vector<double, 3, 64>;
#pragma omp declare reduction(+ : Vector<char, 2>, Vector<float, 2>, Wide : omp_out += omp_in)
#pragma omp declare reduction(+ : std::complex<float> : omp_out += omp_in)
  unsigned char bytes[3]{};
  short shorts[3]{};
  int count = 0;
  std::complex<float> sum;
  Vector<char, 2> three_bytes;
  Vector<float, 2> twelve_bytes;
  Wide wide;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(kThreads)               \
    reduction(+ : bytes, shorts, count, sum, three_bytes, twelve_bytes, wide)
  for (int round = 0; round < kRounds; ++round) {
    ++count;
    sum += std::complex<float>(1, 2);
    for (int i = 0; i < 3; ++i)
      bytes[i] += i + 1, shorts[i] += i + 1, wide.parts[i] += i + 1;
    for (int i = 0; i < 2; ++i)
      three_bytes.parts[i] += i + 1, twelve_bytes.parts[i] += i + 1;
  }
  EXPECT(count == kRounds && sum == std::complex<float>(kRounds, 2 * kRounds));
  EXPECT(counts_up(bytes, 3, kRounds) && counts_up(shorts, 3, kRounds));
  EXPECT(counts_up(three_bytes.parts, 2, kRounds) && counts_up(twelve_bytes.parts, 2, kRounds));
  EXPECT(counts_up(wide.parts, 3, kRounds) && wide.is_aligned && twelve_bytes.is_aligned);
}

CASE(sections_of_run_time_length_reduce) {
  for (const int length : {1, 7}) {
    double storage[9]{};
    double *sums = storage;
    short largest[8]{};
    int count = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(kThreads)               \
    reduction(+ : sums[1 : length], count) reduction(max : largest[ : length + 1])
    for (int round = 1; round <= kRounds; ++round) {
      ++count;
      for (int i = 1; i <= length; ++i)
        sums[i] += i;
      for (int i = 0; i <= length; ++i)
        largest[i] = static_cast<short>(round * (i + 1));
    }
    EXPECT(count == kRounds && sums[0] == 0 && sums[length + 1] == 0);
    EXPECT(counts_up(sums + 1, length, kRounds) && counts_up(largest, length + 1, kRounds));
  }
}

#pragma clang diagnostic ignored "-Wvla-cxx-extension"
CASE(serial_code_reduces_arrays_of_run_time_length) {
  const volatile int unknown = 5;
  const int length = unknown;
  long totals[length];
  memset(totals, 0, sizeof totals);
#pragma omp target teams distribute num_teams(2) thread_limit(kThreads) reduction(+ : totals)
  for (int row = 0; row < 3; ++row) {
    int sums[length];
    for (int i = 0; i < length; ++i)
      sums[i] = 0;
#pragma omp parallel reduction(+ : sums)
    for (int i = 0; i < length; ++i)
      sums[i] += i + 1;
    for (int i = 0; i < length; ++i)
      totals[i] += sums[i];
  }
  EXPECT(counts_up(totals, length, 3 * kThreads));
}

CASE(objects_that_hold_addresses_stay_where_they_are) {
#pragma omp declare reduction(+ : Counter : omp_out.storage += *omp_in.count)
  Counter counter;
  int plain = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(kThreads)               \
    reduction(+ : counter, plain)
  for (int round = 0; round < kRounds; ++round)
    ++*counter.count, ++plain;
#pragma omp target teams distribute num_teams(3) thread_limit(kThreads) reduction(+ : counter)
  for (int round = 0; round < kRounds; ++round)
    ++*counter.count;
  EXPECT(counter.storage == 2 * kRounds && plain == kRounds);
}

/// The operator is neither commutative nor associative, so any other order gives another number.
CASE(teams_combine_in_the_same_order_every_time) {
#pragma omp declare reduction(mix:unsigned : omp_out = omp_out * 31 + omp_in)
  constexpr unsigned kTeams = 1100;
  unsigned mixed = 0;
#pragma omp target teams num_teams(kTeams) thread_limit(1) reduction(mix : mixed)
  mixed = omp_get_team_num();
  unsigned expected = 0;
  for (unsigned team = 0; team < kTeams; ++team)
    expected = expected * 31 + team;
  EXPECT(mixed == expected);
}

// NOLINTEND(modernize-avoid-c-arrays, bugprone-narrowing-conversions)

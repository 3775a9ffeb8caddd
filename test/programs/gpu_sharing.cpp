// Variables that a region's teams or threads share, though no clause maps them.
#include "gpu_cases.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): OpenMP maps these.

namespace {

constexpr int kThreads = 40;

template <int N> bool are_all(const int (&values)[N], int expected) {
  int right = 0;
  for (const int value : values)
    right += value == expected;
  return right == N;
}

template <typename Counter> void draw_tickets() {
  Counter next = 5;
  int drawn[2 * kThreads]{};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(kThreads) nowait
  for (int i = 0; i < 2 * kThreads; ++i) {
    Counter ticket;
#pragma omp atomic capture
    ticket = next++;
    drawn[static_cast<int>(ticket) - 5] = 1;
  }
  next = 0;
#pragma omp taskwait
  EXPECT(are_all(drawn, 1) && next == 0);
}

struct Squares {
  void fill() {
#pragma omp parallel for
    for (int i = 0; i < kThreads; ++i)
      values[i] = i * i;
  }

  int values[kThreads];
};

[[gnu::noinline]] Squares make_squares() {
  Squares squares;
  squares.fill();
  return squares;
}

[[gnu::noinline]] int last_of(Squares squares) {
  squares.fill();
  return squares.values[kThreads - 1];
}

template <typename Body> void for_each_thread(const Body &body) {
#pragma omp parallel num_threads(kThreads)
  body(omp_get_thread_num());
}

[[gnu::noinline]] void count_threads(int wanted, int &count) {
#pragma omp parallel num_threads(wanted) reduction(+ : count)
  ++count;
}

} // namespace

CASE(teams_share_an_unmapped_scalar) {
  draw_tickets<int>();
  draw_tickets<double>();

  int next = 0;
  int limits[2] = {0, 1};
  int drawn[3]{};
  int sum = 0;
#pragma omp target firstprivate(limits) map(sum)
#pragma omp teams num_teams(3) thread_limit(1) reduction(+ : sum)
  {
    int ticket;
#pragma omp atomic capture
    ticket = next++;
    drawn[ticket] = 1;
#pragma omp atomic capture
    ticket = limits[1]++;
    sum += ticket;
  }
  EXPECT(are_all(drawn, 1) && sum == 6 && next == 0 && limits[1] == 1);
}

CASE(threads_share_an_unmapped_scalar_or_pointer) {
  int count = 1;
  int *chosen = nullptr;
  int seen[kThreads]{};
#pragma omp target parallel num_threads(kThreads)
  {
    int own = 100 * (omp_get_thread_num() + 1);
#pragma omp critical
    ++count;
    if (omp_get_thread_num() == 3)
      chosen = &own;
#pragma omp barrier
    seen[omp_get_thread_num()] = count + *chosen;
#pragma omp barrier
  }
  EXPECT(are_all(seen, 401 + kThreads) && count == 1);
}

CASE(threads_share_their_teams_copies) {
  int next = 0;
  int marks[kThreads];
  int seen[2 * kThreads]{};
#pragma omp target teams num_teams(2) thread_limit(kThreads) firstprivate(next) private(marks)
#pragma omp parallel num_threads(kThreads)
  {
    int ticket;
#pragma omp atomic capture
    ticket = next++;
    marks[ticket] = omp_get_team_num();
#pragma omp barrier
    seen[marks[kThreads - 1 - ticket] * kThreads + ticket] = 1;
  }
  EXPECT(are_all(seen, 1));

  int chosen = 0;
#pragma omp target teams num_teams(1) thread_limit(kThreads)
#pragma omp parallel num_threads(kThreads)
  {
#pragma omp single
    chosen = 7;
    marks[omp_get_thread_num()] = chosen;
  }
  EXPECT(are_all(marks, 7));

  int total = 0;
#pragma omp target teams num_teams(2) thread_limit(kThreads) reduction(+ : total)
#pragma omp distribute parallel for
  for (int i = 0; i < 100; ++i) {
#pragma omp atomic
    ++total;
  }
  EXPECT(total == 100);
}

CASE(the_last_iteration_of_all_teams_sets_lastprivate) {
  int last = -1;
  int pair[2]{};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(kThreads)               \
    lastprivate(last, pair) map(last)
  for (int i = 0; i < 2 * kThreads + 7; ++i)
    last = pair[1] = i;
  EXPECT(last == 2 * kThreads + 6 && pair[1] == last);
}

/// Strictly this is a race, but programs rely on it.
CASE(a_scalar_that_each_iteration_assigns_first_stays_its_own) {
  int j = 0;
  int counts[4]{};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(kThreads)
  for (int i = 0; i < 2 * kThreads; ++i) {
    for (j = 0; j < 4; ++j) {
#pragma omp critical
      ++counts[j];
    }
  }
  EXPECT(are_all(counts, 2 * kThreads));

  int sum = 0;
#pragma omp target teams distribute num_teams(4) thread_limit(kThreads)
  for (int row = 0; row < 4; ++row) { // NOLINT(modernize-loop-convert)
    sum = 0;
#pragma omp parallel for
    for (int i = 0; i < 100; ++i) {
#pragma omp atomic
      ++sum;
    }
    counts[row] = sum;
  }
  EXPECT(are_all(counts, 100));
}

CASE(regions_reach_objects_closures_and_parameters) {
  int sum = 0;
#pragma omp target map(sum)
  {
    Squares squares = make_squares();
    sum = last_of({});
    for_each_thread([&](int thread) { squares.values[thread] += thread; });
    sum += squares.values[7];
  }
  EXPECT(sum == 39 * 39 + 56);
}

CASE(shared_variables_keep_their_alignment) {
  int wrong = 0;
#pragma omp target teams num_teams(2) thread_limit(kThreads) reduction(+ : wrong)
  {
    // The last is too large for the team's own stack.
    char letters[3];
    alignas(128) int small[kThreads];
    alignas(512) int large[500];
#pragma omp parallel for
    for (int i = 0; i < kThreads; ++i)
      letters[i % 3] = 0, small[i] = large[i] = i;
    const volatile uintptr_t places[] = {reinterpret_cast<uintptr_t>(small),
                                         reinterpret_cast<uintptr_t>(large)};
    wrong += places[0] % 128 != 0 || places[1] % 512 != 0 || small[9] + large[8] + letters[0] != 17;
  }
  EXPECT(wrong == 0);
}

CASE(serial_code_takes_none_of_a_regions_threads) {
  int counts[2]{};
#pragma omp target teams num_teams(1) thread_limit(kThreads)
  {
    stay_generic();
    count_threads(2 * kThreads, counts[0]);
  }
#pragma omp target
  {
    stay_generic();
    count_threads(2, counts[1]);
    count_threads(300, counts[1]);
  }
  EXPECT(counts[0] == kThreads && counts[1] == 302);
}

/// LLVM has all threads run such serial code, and only the first write.
CASE(serial_code_reads_and_writes_in_its_own_order) {
  int round = 0;
  int count = 0;
#pragma omp target map(round, count)
  while (round < 3) {
    ++round;
#pragma omp parallel num_threads(200)
#pragma omp atomic
    ++count;
  }
  EXPECT(round == 3 && count == 600);

  int values[kThreads]{};
#pragma omp target teams num_teams(1) firstprivate(values) map(count)
  {
    values[kThreads - 1] = 5;
#pragma omp parallel num_threads(200)
#pragma omp atomic
    ++values[kThreads - 1];
    count = values[values[0] + kThreads - 1];
  }
  EXPECT(count == 205);
}

CASE(allocated_variables_belong_to_their_threads) {
  int right = 0;
#pragma omp target parallel num_threads(kThreads) reduction(+ : right)                             \
    allocate(omp_pteam_mem_alloc : right) uses_allocators(omp_pteam_mem_alloc)
  {
    int own = omp_get_thread_num();
#pragma omp allocate(own) allocator(omp_large_cap_mem_alloc) align(64)
#pragma omp barrier
    const volatile auto place = reinterpret_cast<uintptr_t>(&own);
    right += own == omp_get_thread_num() && place % 64 == 0;
  }
  EXPECT(right == kThreads);
}

CASE(an_allocator_keeps_to_its_pool) {
  int right = 0;
#pragma omp target map(right)
  {
    omp_alloctrait_t strict[] = {{omp_atk_pool_size, 100}, {omp_atk_fallback, omp_atv_null_fb}};
    const omp_allocator_handle_t last = omp_init_allocator(omp_default_mem_space, 2, strict);
    omp_alloctrait_t chained[] = {{omp_atk_pool_size, 70},
                                  {omp_atk_alignment, 256},
                                  {omp_atk_fallback, omp_atv_allocator_fb},
                                  {omp_atk_fb_data, last}};
    const omp_allocator_handle_t first = omp_init_allocator(omp_default_mem_space, 4, chained);
    void *own = omp_alloc(60, first);
    void *borrowed = omp_alloc(60, first);
    right = own && borrowed && reinterpret_cast<uintptr_t>(borrowed) % 256 == 0 &&
            !omp_alloc(60, first);
    omp_free(borrowed, omp_null_allocator);
    right += omp_alloc(100, last) != nullptr;
  }
  EXPECT(right == 2);
}

namespace {

template <typename T> struct View {
  // NOLINTNEXTLINE(modernize-use-equals-default): it must not be trivial.
  ~View() {}
  T &operator[](int i) { return values[i]; }
  T *values;
};

template <typename T> void twice(T value, T &result) { result = 2 * value; }

int root(const int *parents, int i) {
  const int parent = parents[i];
  return parent == i ? parent : root(parents, parent);
}

} // namespace

CASE(templates_are_judged_before_they_are_instantiated) {
  int values[kThreads]{};
  int *on_device = values;
  int scratch = 0;
#pragma omp target data map(values) use_device_ptr(on_device)
  {
    View<int> view{on_device};
#pragma omp target firstprivate(view)
#pragma omp teams distribute parallel for
    for (int i = 0; i < kThreads; ++i) {
      twice(i, scratch);
#pragma omp atomic
      view[i] += 1;
      view[i] += scratch - 2 * i;
    }
  }
  EXPECT(are_all(values, 1));
}

CASE(a_recursive_call_returns_its_own_value) {
  int parents[] = {0, 0, 1, 2};
  int found = 3;
#pragma omp target map(found)
  found = root(parents, found);
  EXPECT(found == 0);
}

// NOLINTEND(modernize-avoid-c-arrays)

// What the device runtime prints.
#include "cases.h"

#include <assert.h>

#pragma omp begin declare target
[[gnu::noinline]] static void set_to_seven(int &number) { number = 7; }

/// Unoptimised, the variable comes from the runtime, since its address is taken.
static int seven() {
  int number = 0;
  set_to_seven(number);
  return number;
}

/// Whether the thread has the state of one outside any parallel region, and can change it.
static bool is_initial_thread() {
  const int limit = omp_get_max_threads();
  omp_set_num_threads(5);
  int level = 0;
#pragma omp parallel
  level = omp_get_level();
  return limit == 1 && level == 1 && omp_get_max_threads() == 5 && omp_get_thread_num() == 0 &&
         omp_get_level() == 0 && omp_get_default_allocator() == omp_default_mem_alloc;
}

struct Early {
  Early() noexcept : value(new int(seven())) { // NOLINT(bugprone-unhandled-exception-at-new)
    if (!omp_is_initial_device())
      printf("constructed%s\n", is_initial_thread() ? "" : " without a team");
  }
  ~Early() {
    for (int i = 0; i < last_lines; ++i)
      printf("line %d of a destructor that has much to say\n", i);
    if (!omp_is_initial_device())
      printf("destroyed %d%s\n", *value, is_initial_thread() ? "" : " without a team");
  }
  int *value;
  int last_lines = 0;
} early;

struct Greedy {
  Greedy() noexcept : device(omp_get_device_num()), memory(malloc(1 << 20)) {}
  int device;
  void *memory;
} greedy;
#pragma omp end declare target

// a_constructor_allocates_and_prints: constructed{{$}}
CASE(a_constructor_allocates_and_prints) {
  int value = 0;
#pragma omp target map(from : value)
  value = *early.value;
  EXPECT(value == 7);
}

// a_constructor_has_its_device_and_the_whole_heap: constructed
CASE(a_constructor_has_its_device_and_the_whole_heap) {
  const int last = omp_get_num_devices() - 1;
  bool is_right = false;
#pragma omp target device(last) map(is_right)
  is_right = greedy.device == last && greedy.memory;
  EXPECT(is_right);
}

// a_destructor_prints_once_at_exit: constructed
// a_destructor_prints_once_at_exit-NEXT: last of main
// a_destructor_prints_once_at_exit-NEXT: destroyed 8{{$}}
// a_destructor_prints_once_at_exit-NOT: destroyed
CASE(a_destructor_prints_once_at_exit) {
#pragma omp target
  ++*early.value;
  puts("last of main");
}

// a_destructor_loses_no_message: constructed
// a_destructor_loses_no_message-COUNT-1500: line {{[0-9]+}} of a destructor
// a_destructor_loses_no_message-NEXT: destroyed
CASE(a_destructor_loses_no_message) {
#pragma omp target
  early.last_lines = 1500;
}

// a_bare_kernel_has_local_variables: constructed
CASE(a_bare_kernel_has_local_variables) {
  int sum = 0;
#pragma omp target teams ompx_bare num_teams(2) thread_limit(3) map(sum)
  __atomic_fetch_add(&sum, seven(), __ATOMIC_RELAXED);
  EXPECT(sum == 42);
}

// a_bare_kernel_is_a_parallel_region: constructed
CASE(a_bare_kernel_is_a_parallel_region) {
  int found[2][3] = {};
#pragma omp target teams ompx_bare num_teams(2) thread_limit(3) map(found)
  {
    auto *own = static_cast<int *>(omp_alloc(sizeof(int)));
    *own = 100 * omp_get_level() + 10 * omp_get_num_threads() + omp_get_thread_num();
    found[omp_get_team_num()][omp_get_thread_num()] = *own;
    omp_free(own);
  }
  for (int i = 0; i < 6; ++i)
    EXPECT(found[i / 3][i % 3] == 130 + i % 3);
}

// a_thread_describes_itself: constructed
// a_thread_describes_itself-NEXT: team 0 thread 11
// a_thread_describes_itself-NEXT: [0011|__12|1__|0|undefined|%]
CASE(a_thread_describes_itself) {
  char format[5], start[4], whole[40];
  size_t lengths[2] = {};
#pragma omp target parallel num_threads(12) map(from : format, start, whole) map(lengths)
#pragma omp masked filter(11)
  {
    omp_display_affinity(nullptr);
    omp_set_affinity_format("[%0.4n|%.4{num_threads}|%3L|%a|%{host}|%%]");
    lengths[0] = omp_get_affinity_format(format, sizeof format);
    lengths[1] = omp_capture_affinity(start, sizeof start, "");
    omp_capture_affinity(whole, sizeof whole, nullptr);
  }
  // FileCheck would not count blanks.
  while (char *blank = strchr(whole, ' '))
    *blank = '_';
  puts(whole);
  EXPECT(strcmp(format, "[%0.") == 0 && strcmp(start, "[00") == 0);
  EXPECT(lengths[0] == 42 && lengths[1] == 29);
}

// printf_converts_its_values: constructed
// printf_converts_its_values-NEXT: -3|00ff|1234567890123|2.50|x|[  ab]|100%|7.0
// printf_converts_its_values-NEXT: plain
// printf_converts_its_values-NEXT: host
CASE(printf_converts_its_values) {
#pragma omp target
  {
    printf("%d|%04x|%ld|%.2f|%c|[%4.2s]|100%%|%*.1f\n", -3, 255U, 1234567890123L, 2.5, 'x', "abc",
           3, 7.0F);
    puts("plain");
  }
  puts("host");
}

// all_threads_print: constructed
// all_threads_print-COUNT-1500: line {{[0-9]+ of a kernel that has much to say$}}
// all_threads_print-NEXT: later
CASE(all_threads_print) {
#pragma omp target teams distribute parallel for num_teams(2)
  for (int i = 0; i < 1500; ++i)
    printf("line %d of a kernel that has much to say\n", i);
#pragma omp target nowait
  puts("later");
#pragma omp taskwait
}

// a_failed_assertion_names_its_place-status: 1
// a_failed_assertion_names_its_place-DAG: gpu_output.cpp:[[# @LINE + 7]]
// a_failed_assertion_names_its_place-DAG: i != 77
// a_failed_assertion_names_its_place: libtarget: error: {{.*}}a_failed_assertion{{.*}} failed
CASE(a_failed_assertion_names_its_place) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; ++i) {
    assert(i >= 0);
    assert(i != 77);
  }
}

// an_assertion_fails_inside_a_critical_section-status: 1
// an_assertion_fails_inside_a_critical_section: count != 5
// an_assertion_fails_inside_a_critical_section: libtarget: error: {{.*}} failed
CASE(an_assertion_fails_inside_a_critical_section) {
  int count = 0;
#pragma omp target parallel num_threads(64) map(count)
#pragma omp critical
  {
    assert(count != 5);
    ++count;
  }
}

// no_thread_passes_a_barrier_after_a_failed_assertion-status: 1
// no_thread_passes_a_barrier_after_a_failed_assertion-NOT: too late
// no_thread_passes_a_barrier_after_a_failed_assertion: libtarget: error: {{.*}} failed
// no_thread_passes_a_barrier_after_a_failed_assertion-NOT: too late
CASE(no_thread_passes_a_barrier_after_a_failed_assertion) {
#pragma omp target parallel num_threads(64)
  for (int round = 0;; ++round) {
    assert(round * 64 + omp_get_thread_num() != 133);
#pragma omp barrier
    if (round == 2)
      puts("too late");
#pragma omp barrier
  }
}

// a_full_heap_names_its_setting-status: 1
// a_full_heap_names_its_setting-DAG: libtarget:0
// a_full_heap_names_its_setting-DAG: heap is exhausted; raise LIBOMPTARGET_HEAP_SIZE
// a_full_heap_names_its_setting: libtarget: error: {{.*}}a_full_heap{{.*}} failed
CASE(a_full_heap_names_its_setting) {
#pragma omp target
  {
    for (size_t bytes = 1 << 24; bytes != 0;) {
      void *volatile memory = malloc(bytes);
      if (!memory)
        bytes /= 2;
    }
#pragma omp task
    puts("there was room for a task");
  }
}

// a_region_in_flight_at_exit_prints: first
// a_region_in_flight_at_exit_prints: second
CASE(a_region_in_flight_at_exit_prints) {
  static int order;
#pragma omp target
  printf("first\n");
#pragma omp target nowait depend(out : order)
  printf("second\n");
}

// Dependent `nowait` constructs on a GPU, built with `tgt flags`: their order, their driver calls
// and their end. The comments are directives for run_case.sh.
#include "../programs/cases.h"
#include "openmp_driver.h"

#include <sched.h>

void *llvm_omp_target_alloc_host(size_t bytes, int device);

enum { kCount = 100 };

static int shared;
static int are_tasks_made;
static uint64_t queued_before_first_query;

static void note_queued_work(void *unused) {
  (void)unused;
  __atomic_store_n(&queued_before_first_query, count_calls("LaunchKernel") + count_calls("Memcpy"),
                   __ATOMIC_RELEASE);
}

static void wait_for_tasks(void *unused) {
  (void)unused;
  while (!__atomic_load_n(&are_tasks_made, __ATOMIC_ACQUIRE))
    sched_yield();
  driver()->before_next(is_cuda() ? "cuEventQuery" : "hipEventQuery", note_queued_work, NULL);
}

/// Holds up the first task of a graph, as a long kernel would, until `release_tasks`.
static void hold_tasks(void) {
  are_tasks_made = 0;
  queued_before_first_query = 0;
  driver()->reset_calls();
  driver()->before_next(is_cuda() ? "cuEventRecord" : "hipEventRecord", wait_for_tasks, NULL);
}

/// Returns how many launches and copies were queued by the time that the first task was.
static uint64_t let_tasks_queue(void) {
  __atomic_store_n(&are_tasks_made, 1, __ATOMIC_RELEASE);
  while (!__atomic_load_n(&queued_before_first_query, __ATOMIC_ACQUIRE))
    sched_yield();
  return queued_before_first_query;
}

static void release_tasks(void) {
  __atomic_store_n(&are_tasks_made, 1, __ATOMIC_RELEASE);
#pragma omp taskwait
}

static void append(long *to, const long *from, int digit) {
#pragma omp target nowait map(to[ : 1]) map(to : from[ : 1]) depend(in : *from) depend(out : *to)
  *to = *from * 10 + digit;
}

CASE(a_chain_of_depends_is_stream_order) {
  long even = 0, odd = 0;
#pragma omp target data map(alloc : even, odd)
  for (int round = 0; round < 2; ++round) {
    even = 9;
    hold_tasks();
#pragma omp target update to(even) nowait depend(out : even)
    for (int digit = 1; digit <= 8; ++digit)
      digit % 2 == 1 ? append(&odd, &even, digit) : append(&even, &odd, digit);
#pragma omp target update from(even) nowait depend(in : even)
    release_tasks();
    EXPECT(even == 912345678);
  }
  EXPECT(queued_before_first_query == 10);
  EXPECT(count_calls("EventRecord") == 10 && count_calls("WaitEvent") == 0 &&
         count_calls("Synchronize") == 1);
  EXPECT(driver()->blocked_calls() == 0);
}

CASE(a_diamond_of_depends_is_events) {
  long top = 1, left = 0, right = 0, bottom = 0;
#pragma omp target data map(top, left, right, bottom)
  for (int round = 0; round < 2; ++round) {
    hold_tasks();
    append(&top, &top, 2);
    append(&left, &top, 3);
    append(&right, &top, 4);
#pragma omp target nowait map(left, right, bottom) depend(in : left, right)
    bottom = left + right;
    release_tasks();
  }
  EXPECT(bottom == 1223 + 1224 && queued_before_first_query == 4 && count_calls("WaitEvent") == 2);
}

CASE(a_chain_of_reductions_is_stream_order) {
  int sum = 0;
#pragma omp target data map(sum)
  for (int round = 0; round < 2; ++round) {
    hold_tasks();
    for (int link = 0; link < 3; ++link) {
#pragma omp target teams distribute parallel for reduction(+ : sum) nowait depend(inout : sum)
      for (int i = 0; i < kCount; ++i)
        sum += i;
    }
    release_tasks();
  }
  // Each has the copy of its launch environment.
  EXPECT(sum == 6 * 4950 && queued_before_first_query == 6);
}

static void await(const int *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {
  }
}

CASE(a_successor_sees_what_was_mapped_while_its_predecessor_waited) {
  int *flag = llvm_omp_target_alloc_host(2 * sizeof(int), 0);
  for (int round = 0; round < 2; ++round) {
    int number = 1, fetched = 1;
    flag[0] = flag[1] = 0;
#pragma omp target enter data map(to : number, fetched)
    hold_tasks();
#pragma omp target nowait is_device_ptr(flag) depend(out : shared)
    await(flag);
#pragma omp target nowait is_device_ptr(flag) depend(inout : shared)
    flag[1] = 5;
#pragma omp target update from(fetched) nowait depend(in : shared)
#pragma omp target nowait map(number) is_device_ptr(flag) depend(in : shared)
    number = number * 10 + flag[1];
    EXPECT(let_tasks_queue() == 2 || round == 0);
#pragma omp target exit data map(release : number, fetched)
    number = fetched = 2;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
#pragma omp taskwait
    EXPECT(number == 25 && fetched == 2);
  }
}

CASE(a_successor_that_cannot_be_queued_does_not_keep_its_predecessor_open) {
  int *flags = llvm_omp_target_alloc_host(2 * sizeof(int), 0);
  flags[0] = 1;
  flags[1] = 0;
  hold_tasks();
  for (int link = 0; link < 2; ++link) {
    int *flag = flags + link;
#pragma omp target nowait device(link == 0 ? 0 : omp_get_initial_device()) is_device_ptr(flag)     \
    depend(inout : shared) depend(out : *flag)
    await(flag);
  }
  let_tasks_queue();
#pragma omp taskwait depend(in : flags[0])
  __atomic_store_n(&flags[1], 1, __ATOMIC_RELEASE);
#pragma omp taskwait
}

// a_cancelled_chain_ends-env: OMP_CANCELLATION=true
CASE(a_cancelled_chain_ends) {
  int *flags = llvm_omp_target_alloc_host(2 * sizeof(int), 0);
  flags[0] = flags[1] = 0;
#pragma omp taskgroup
  {
    for (int link = 0; link < 200; ++link) {
#pragma omp target nowait is_device_ptr(flags) depend(inout : shared)
      __atomic_store_n(flags, link + 1, __ATOMIC_RELEASE);
    }
#pragma omp task
    {
      await(flags);
#pragma omp cancel taskgroup
    }
  }
  EXPECT(flags[0] >= 1);
}

static void exit_under_a_chain(void) {
  static long number;
  for (int digit = 1; digit <= 9; ++digit)
    append(&number, &number, digit);
#pragma omp target nowait depend(in : number) device(omp_get_initial_device()) map(to : number)
  printf("%ld\n", number);
  exit(7);
}

// exit_completes_the_tasks_in_flight-status: 7
// exit_completes_the_tasks_in_flight: 123456789
CASE(exit_completes_the_tasks_in_flight) {
#pragma omp target
  ;
  exit_under_a_chain();
}

// exit_completes_tasks_that_have_yet_to_open_the_device-status: 7
// exit_completes_tasks_that_have_yet_to_open_the_device: 123456789
CASE(exit_completes_tasks_that_have_yet_to_open_the_device) { exit_under_a_chain(); }

static int has_launched;

static void *launch_for_ever(void *unused) {
  for (;; __atomic_store_n(&has_launched, 1, __ATOMIC_RELEASE)) {
#pragma omp target
    ;
  }
  return unused;
}

static void await_a_refusal(void) { usleep(100000); }

// exit_keeps_its_status_under_other_threads_constructs-status: 7
// exit_keeps_its_status_under_other_threads_constructs: libtarget: warning: {{.*}} shut down under a 'nowait'
CASE(exit_keeps_its_status_under_other_threads_constructs) {
  atexit(await_a_refusal);
  int *flags = llvm_omp_target_alloc_host(2 * sizeof(int), 0);
  flags[0] = flags[1] = 0;
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, launch_for_ever, NULL) == 0);
  await(&has_launched);
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
#pragma omp target nowait is_device_ptr(flags)
    {
      __atomic_store_n(flags, 1, __ATOMIC_RELEASE);
      await(flags + 1);
    }
    await(flags);
    exit(7);
  }
}

static int *gate_flags;

static void *run_until_told(void *unused) {
  int *flags = gate_flags;
#pragma omp target is_device_ptr(flags)
  {
    __atomic_store_n(flags, 1, __ATOMIC_RELEASE);
    await(flags + 1);
  }
  return unused;
}

static void *tell_a_little_later(void *unused) {
  await_a_refusal();
  __atomic_store_n(gate_flags + 1, 1, __ATOMIC_RELEASE);
  return unused;
}

static void say_goodbye(void) { puts("the oldest handler has run"); }

// exit_spares_a_thread_that_waits_for_its_kernel-status: 7
// exit_spares_a_thread_that_waits_for_its_kernel: the oldest handler has run
CASE(exit_spares_a_thread_that_waits_for_its_kernel) {
  atexit(say_goodbye);
  gate_flags = llvm_omp_target_alloc_host(2 * sizeof(int), 0);
  gate_flags[0] = gate_flags[1] = 0;
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, run_until_told, NULL) == 0);
  await(gate_flags);
  EXPECT(pthread_create(&thread, NULL, tell_a_little_later, NULL) == 0);
  exit(7);
}

static void exit_now(void *unused) {
  (void)unused;
  exit(7);
}

// exit_may_interrupt_a_driver_call_as_from_a_signal-status: 7
// exit_may_interrupt_a_driver_call_as_from_a_signal: the oldest handler has run
CASE(exit_may_interrupt_a_driver_call_as_from_a_signal) {
  atexit(say_goodbye);
  omp_get_num_devices();
  driver()->before_next(is_cuda() ? "cuStreamSynchronize" : "hipStreamSynchronize", exit_now, NULL);
#pragma omp target
  ;
}

CASE(a_helper_thread_may_be_the_first_to_use_the_driver) {
  int count = 0;
#pragma omp target nowait map(count)
  ++count;
#pragma omp taskwait
#pragma omp target map(count)
  ++count;
  EXPECT(count == 2);
}

CASE(host_tasks_keep_their_place_in_a_chain) {
  long *pinned = llvm_omp_target_alloc_host(sizeof(long), 0);
  *pinned = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    hold_tasks();
    for (int digit = 1; digit <= 9; ++digit) {
      if (digit % 3 == 0) {
#pragma omp task depend(inout : *pinned)
        *pinned = *pinned * 10 + digit;
      } else {
#pragma omp target nowait is_device_ptr(pinned) depend(inout : *pinned)
        *pinned = *pinned * 10 + digit;
      }
    }
    release_tasks();
  }
  EXPECT(*pinned == 123456789);
}

CASE(a_chain_may_change_its_device) {
  long *pinned = llvm_omp_target_alloc_host(sizeof(long), 0);
  const int devices[] = {0, 1, 0, 0, omp_get_initial_device(), 1, 1, 0};
  *pinned = 0;
  hold_tasks();
  for (size_t i = 0; i < COUNT_OF(devices); ++i) {
    omp_set_default_device(devices[i]);
#pragma omp target nowait is_device_ptr(pinned) depend(inout : *pinned)
    *pinned = *pinned * 10 + 1 + (omp_is_initial_device() ? 2 : omp_get_device_num());
  }
  release_tasks();
  EXPECT(*pinned == 12113221);
}

// Regions on resident and on fresh data, and round trips through a host task, beside plain C.
// a_random_graph_gives_the_sequential_result-env: GPUSIM_SEED=2
CASE(a_random_graph_gives_the_sequential_result) {
  enum { kCells = 6, kSteps = 600 };
  static unsigned long cells[kCells], expected[kCells], fresh[kSteps];
  unsigned seed = 1;
#pragma omp target data map(cells)
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int step = 1; step < kSteps; ++step) {
    const int to = rand_r(&seed) % kCells, from = rand_r(&seed) % kCells, kind = rand_r(&seed) % 8;
    unsigned long *cell = &cells[to], *addend = &fresh[step];
    *addend = step;
    expected[to] = expected[to] * 31 + (kind < 2 ? 0 : expected[from]) + step;
    if (kind == 0) {
#pragma omp target update from(cell[ : 1]) nowait depend(inout : *cell)
#pragma omp task depend(inout : *cell)
      *cell = *cell * 31 + step;
#pragma omp target update to(cell[ : 1]) nowait depend(inout : *cell)
    } else if (kind == 1) {
#pragma omp target nowait map(cell[ : 1], addend[ : 1]) depend(inout : *cell)
      *cell = *cell * 31 + *addend;
    } else {
#pragma omp target nowait map(cells) depend(inout : *cell) depend(in : cells[from])
      cells[to] = cells[to] * 31 + cells[from] + step;
    }
  }
  EXPECT(memcmp(cells, expected, sizeof cells) == 0);
}

static void store(int *address) {
#pragma omp target nowait is_device_ptr(address) depend(inout : shared)
  *address = 1;
}

// a_crash_in_a_chain_names_its_region-status: 1
// a_crash_in_a_chain_names_its_region: libtarget: error:
// a_crash_in_a_chain_names_its_region-DAG: '{{.*}}_store_{{.*}}'
// a_crash_in_a_chain_names_its_region-DAG: A kernel has crashed
// a_crash_in_a_chain_names_its_region-env: GPUSIM_SEED=2
CASE(a_crash_in_a_chain_names_its_region) {
  int on_host = 0, *on_device = omp_target_alloc(sizeof(int), 0);
  for (int round = 0; round < 2; ++round) {
    hold_tasks();
#pragma omp target nowait is_device_ptr(on_device) depend(inout : shared)
    *on_device = 2;
    store(round == 0 ? on_device : &on_host);
    release_tasks();
  }
}

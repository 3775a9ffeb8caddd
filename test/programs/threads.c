// Constructs from many threads. They are POSIX threads, so that ThreadSanitizer sees their order.
#include "on_device.h"

#ifdef SANITIZED
enum { kRounds = 500 };
#else
enum { kRounds = 5000 };
#endif
enum { kThreads = 8, kLength = 4096 };

static int array[kLength];

static void *enter_use_exit(void *thread) {
  for (int round = 0; round < kRounds; ++round) {
    int is_whole = 0;
#pragma omp target enter data map(to : array)
#pragma omp target map(present, alloc : array) map(from : is_whole)
    is_whole = array[0] == 1 && array[kLength - 1] == 2;
#pragma omp target exit data map(release : array)
    EXPECT(is_whole);
  }
  return thread;
}

CASE(no_thread_sees_a_half_made_mapping) {
  array[0] = 1;
  array[kLength - 1] = 2;
  on_threads(kThreads, enter_use_exit);
  EXPECT(!omp_target_is_present(array, 0));
}

static void *bump_own_slot(void *thread) {
  const intptr_t slot = (intptr_t)thread * (kLength / kThreads);
  for (int round = 0; round < kRounds; ++round) {
#pragma omp target map(tofrom : array)
    ++array[slot];
  }
  return NULL;
}

CASE(tofrom_of_one_array_loses_no_update) {
  on_threads(kThreads, bump_own_slot);
  for (size_t thread = 0; thread < kThreads; ++thread)
    EXPECT(array[thread * (kLength / kThreads)] == kRounds);
  EXPECT(!omp_target_is_present(array, 0));
}

static void *use_own_three_bytes(void *thread) {
  char *p = (char *)array + 3 * (intptr_t)thread;
  for (int round = 0; round < kRounds; ++round) {
    const char value = (char)(round % 100);
    p[0] = value;
#pragma omp target enter data map(to : p[0 : 3])
    p[2] = (char)(value + 1);
#pragma omp target update to(p[2 : 1])
#pragma omp target
    p[1] = (char)(p[2] - p[0] + value);
#pragma omp target exit data map(from : p[0 : 3])
    EXPECT(p[1] == value + 1 && !omp_target_is_present(p, 0));
  }
  return NULL;
}

CASE(neighbouring_objects_are_independent) { on_threads(12, use_own_three_bytes); }

static struct {
  int length;
  int *data;
} view = {kLength, array};

static void *read_through_struct(void *thread) {
  uintptr_t host_data = (uintptr_t)array;
  for (int round = 0; round < kRounds; ++round) {
    int is_attached = 0;
#pragma omp target map(to : view, view.data[0 : 256]) map(from : is_attached)
    is_attached = (uintptr_t)view.data != host_data && view.data[255] == 7;
    EXPECT(is_attached && view.data == array);
  }
  return thread;
}

CASE(every_thread_sees_the_pointer_attached) {
  array[255] = 7;
  on_threads(kThreads, read_through_struct);
  EXPECT(!omp_target_is_present(array, 0));
}

static pthread_barrier_t start_line;

static void *launch_at_once(void *thread) {
  pthread_barrier_wait(&start_line);
  expect_device_answers((int)((intptr_t)thread % 4));
  return NULL;
}

CASE(all_threads_are_first) {
  pthread_barrier_init(&start_line, NULL, 16);
  on_threads(16, launch_at_once);
}

static void *pass_round_the_devices(void *argument) {
  const int thread = (int)(intptr_t)argument;
  const int host = omp_get_initial_device();
  const size_t shape[] = {64, 64};
  const size_t origin[] = {0, 0};
  int data[kLength];
  int *at[4];
  int device[4];
  for (int i = 0; i < 4; ++i) {
    device[i] = thread % 2 == 0 ? i : 3 - i;
    at[i] = omp_target_alloc(sizeof data, device[i]);
  }
  for (int round = 0; round < 50; ++round) {
    for (int i = 0; i < kLength; ++i)
      data[i] = i + round + thread;
    EXPECT(!omp_target_memcpy(at[0], data, sizeof data, 0, 0, device[0], host));
    EXPECT(!omp_target_memcpy(at[1], at[0], sizeof data - 4, 4, 0, device[1], device[0]));
#ifdef SANITIZED
    EXPECT(!omp_target_memcpy(at[2], at[1], sizeof data, 0, 0, device[2], device[1]));
#else
    EXPECT(!omp_target_memcpy_async(at[2], at[1], sizeof data, 0, 0, device[2], device[1], 0, 0));
#pragma omp taskwait
#endif
    EXPECT(!omp_target_memcpy_rect(at[3], at[2], 4, 2, shape, origin, origin, shape, shape,
                                   device[3], device[2]));
    EXPECT(!omp_target_memcpy(data, at[3], sizeof data, 0, 0, host, device[3]));
    for (int i = 1; i < kLength; ++i)
      EXPECT(data[i] == i - 1 + round + thread);
  }
  for (int i = 0; i < 4; ++i)
    omp_target_free(at[i], device[i]);
  return NULL;
}

CASE(copies_between_devices_in_opposite_directions) {
#ifdef SANITIZED
  on_threads(kThreads, pass_round_the_devices);
#else
  // libomp 19 fails an assertion if threads that it did not start make target tasks and then end.
#pragma omp parallel num_threads(kThreads)
  pass_round_the_devices((void *)(intptr_t)omp_get_thread_num());
#endif
}

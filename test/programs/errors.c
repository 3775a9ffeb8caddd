// What a program is told about its mistakes.
#include "cases.h"

static int a[20];
static int other[4];

static void report_table(void) {
  printf("a: %d, other: %d\n", omp_target_is_present(a, 0), omp_target_is_present(other, 0));
#pragma omp target exit data map(release : a[0 : 10])
  printf("after one release: %d\n", omp_target_is_present(a, 0));
}

// extended-status: 1
CASE(extended) {
  atexit(report_table);
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : other, a[0 : 20])
  // extended: libtarget: error: {{.*}}errors.c:[[@LINE-1]]: cannot map 'a[0:20]' (80 bytes): it
  // extended-SAME: extends 'a[0:10]', mapped at {{.*}}errors.c:[[@LINE-3]].
  // extended-NEXT: Map the whole section first, or unmap the smaller one.
  // extended-NEXT: a: 1, other: 0
  // extended-NEXT: after one release: 0
}

// absent-status: 1
CASE(absent) {
  puts("earlier output is kept");
#pragma omp target map(present, tofrom : a[0 : 5])
  ++a[0];
  // absent: libtarget: error: {{.*}}:[[@LINE-2]]: 'a[0:5]' (20 bytes) must be present on host
  // absent: earlier output is kept
}

// absent_update-status: 1
CASE(absent_update) {
#pragma omp target update to(present : other)
  // absent_update: libtarget: error: {{.*}}:[[@LINE-1]]: 'other' (16 bytes) must be present
}

// exhausted-status: 1
CASE(exhausted) {
  char *p = (char *)a;
  const size_t huge = (size_t)1 << 46;
#pragma omp target enter data map(alloc : p[0 : huge])
  // exhausted: libtarget: error: {{.*}}:[[@LINE-1]]: cannot map 'p[0:huge]' (64 TiB): host device 0
  // exhausted-SAME: is out of memory
}

// no_device-status: 1
CASE(no_device) {
#pragma omp target device(7)
  ++a[0];
  // no_device: libtarget: error: {{.*}}:[[@LINE-2]]: there is no device 7: this program has devices
  // no_device-NEXT: TGT_HOST_DEVICES
}

// negative-status: 1
CASE(negative) {
  const volatile long length = -2;
#pragma omp target enter data map(to : a[0 : length])
  // negative: libtarget: error: {{.*}}: 'a[0:length]' has an impossible size of -8 bytes.
}

// null-status: 1
CASE(null) {
  int *volatile nothing = NULL;
  int *p = nothing;
#pragma omp target map(tofrom : p[0 : 4])
  ++p[0];
  // null: libtarget: error: {{.*}}: cannot copy 'p[0:4]' (16 bytes) {{.*}} from a null pointer
}

CASE(too_long) {
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target map(a[0 : 10])
  a[0] = a[9] = 1;
  for (int i = 0; i < 2; ++i) {
#pragma omp target update from(a[5 : 10])
  }
  // too_long: libtarget: warning: {{.*}}:[[@LINE-2]]: cannot update 'a[5:10]' (40 bytes): it extends
  // too_long: Going on with the part that is mapped.
  EXPECT(a[0] == 0 && a[9] == 1);
#pragma omp target exit data map(from : a[0 : 20])
  // too_long: libtarget: warning: {{.*}}:[[@LINE-1]]: cannot unmap 'a[0:20]' (80 bytes)
  EXPECT(a[0] == 1 && !omp_target_is_present(a, 0));
}

static pthread_barrier_t all_have_started;

static void *fail_too(void *thread) {
  // libomp crashes if it shuts down while a thread first meets it.
  EXPECT(omp_get_max_threads() > 0 && omp_get_default_device() == 0);
  pthread_barrier_wait(&all_have_started);
#pragma omp target update to(present : other)
  return thread;
}

// many_threads-status: 1
CASE(many_threads) {
  pthread_barrier_init(&all_have_started, NULL, 8);
  on_threads(8, fail_too);
  // many_threads: libtarget: error: {{.*}} must be present
}

static void say_goodbye(void) { puts("an exit handler has run"); }

// an_error_in_a_nowait_construct_ends_the_program-status: 1
// an_error_in_a_nowait_construct_ends_the_program: libtarget: error: {{.*}}'absent'
// an_error_in_a_nowait_construct_ends_the_program: an exit handler has run
CASE(an_error_in_a_nowait_construct_ends_the_program) {
  int absent = 0;
  atexit(say_goodbye);
#pragma omp target update to(present : absent) nowait
  // The task is then sure to run on one of libomp's helper threads.
  sleep(60);
}

// a_stride_that_was_dropped-status: 1
// a_stride_that_was_dropped: libtarget: error: {{.*}} which elements 'a[0:4:stride]' names
CASE(a_stride_that_was_dropped) {
  int a[8] = {0};
  const volatile int stride = 2;
#pragma omp target data map(a)
  {
#pragma omp target update to(a[0 : 4 : stride])
  }
}

// Libraries that are opened and closed.
#include "library.h"
#include "on_device.h"

#include <stdatomic.h>

CASE(reloads_start_afresh) {
  expect_answer();
  reload_many_times();
}

CASE(an_unused_library_leaves_nothing) {
  dlclose(open_library(""));
  expect_answer();
}

static int step(int device) {
  int value = 0;
#pragma omp target device(device) map(from : value)
  value = ++answer;
  return value;
}

CASE(closing_keeps_the_programs_own_image) {
  EXPECT(step(0) == 43);
  void *library = open_library("");
  EXPECT(bump(library, 0) == 101);
  dlclose(library);
  EXPECT(step(0) == 44 && step(1) == 43);
#pragma omp target update from(answer)
  EXPECT(answer == 44);
}

CASE(closing_destroys_and_unmaps_its_variables) {
  int destructions = 0;
  void *library = open_library("");
  const void *variable = dlsym(library, "count");
  ((void (*)(int *))dlsym(library, "count_device_destructions"))(&destructions);
  EXPECT(omp_target_is_present(variable, 0));
  dlclose(library);
  EXPECT(destructions == 1 && !omp_target_is_present(variable, 0));
}

// its_mappings_outlive_it-status: 1
// its_mappings_outlive_it: libtarget: error: {{.*}} it extends the 4 bytes at {{.*}}, mapped earlier
CASE(its_mappings_outlive_it) {
  int data[2] = {0};
  void *library = open_library("");
  ((void (*)(int *))dlsym(library, "map_for_good"))(data);
  dlclose(library);
#pragma omp target enter data map(to : data)
}

// late: constructor: 101
// late-NEXT: destructor: 103
// late-NEXT: constructor: 101
// late-NEXT: destructor: 103
CASE(late) {
  expect_answer();
  const int segments = count_image_segments();
  for (int round = 0; round < 2; ++round) {
    void *library = open_library(".late");
    EXPECT(bump(library, 0) == 102);
    dlclose(library);
  }
  expect_answer();
  EXPECT(count_image_segments() == segments);
}

// left_open: destructor: 103
CASE(left_open) { EXPECT(bump(open_library(".late"), 0) == 102); }

static int (*send_and_bump)(int);

static void use_library_at_last(void) {
  expect_answer();
  printf("bumped to %d\n", send_and_bump(7));
}

// first_used_after_it_unregistered: bumped to 8
CASE(first_used_after_it_unregistered) {
  atexit(use_library_at_last);
  send_and_bump = (int (*)(int))dlsym(open_library(""), "send_and_bump");
}

static atomic_int loaders_at_work;

static void *load_or_launch(void *thread) {
  const int device = (int)((intptr_t)thread % 4);
  if ((intptr_t)thread >= 2) {
    do
      expect_device_answers(device);
    while (loaders_at_work != 0);
    return NULL;
  }
  for (int round = 0; round < 40; ++round) {
    void *library = open_library("");
    const int first = bump(library, device);
    EXPECT(first >= 101 && bump(library, device) == first + 1);
    dlclose(library);
  }
  --loaders_at_work;
  return NULL;
}

CASE(threads_load_while_others_launch) {
  loaders_at_work = 2;
  on_threads(6, load_or_launch);
}

static atomic_int bumps;

static void *keep_bumping(void *library) {
  int (*const function)(int) = (int (*)(int))dlsym(library, "bump");
  for (int expected = 101;; ++bumps)
    EXPECT(function(0) == expected++);
}

CASE(exit_while_a_thread_launches_from_a_library) {
  pthread_t thread;
  pthread_create(&thread, NULL, keep_bumping, open_library(""));
  pthread_detach(thread);
  while (bumps < 100)
    sched_yield();
}

typedef struct {
  int (*value)(void), (*add)(int), (*count_calls)(void), (*double_through_a_pointer)(int);
  int (*set_and_read_through_addresses)(int), (*meet)(int);
} Twin;
static Twin twins[2];

/// The second's names resolve to the first's.
static void open_twins(void) {
  for (int i = 0; i < 2; ++i) {
    char path[4096];
    snprintf(path, sizeof path, "%s.twin%d", getenv("LIBRARY"), i + 1);
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    EXPECT(library);
    twins[i] = (Twin){dlsym(library, "value"),
                      dlsym(library, "add"),
                      dlsym(library, "count_calls"),
                      dlsym(library, "double_through_a_pointer"),
                      dlsym(library, "set_and_read_through_addresses"),
                      dlsym(library, "meet")};
    EXPECT(twins[i].value() == i + 1);
  }
}

CASE(regions_of_one_name_run_their_own_code) {
  open_twins();
  for (int round = 0; round < 4; ++round)
    EXPECT(twins[round % 2].value() == round % 2 + 1);
}

CASE(a_variable_that_two_define_is_one) {
  open_twins();
  EXPECT(twins[0].add(1) == 101 && twins[1].add(10) == 111 && twins[0].add(0) == 111);
  EXPECT(twins[0].count_calls() == 3 && twins[1].count_calls() == 3);
  EXPECT(twins[1].double_through_a_pointer(21) == 42 && twins[0].add(0) == 42);
  EXPECT(twins[1].set_and_read_through_addresses(7) == 8 && twins[0].add(0) == 8);
}

static void *add_many_times(void *thread) {
  for (int i = 0; i < 200; ++i)
    twins[(intptr_t)thread % 2].add(1);
  return NULL;
}

CASE(kernels_of_both_may_change_it_at_once) {
  open_twins();
  on_threads(4, add_many_times);
  EXPECT(twins[1].add(0) == 900);
}

static void *meet(void *thread) {
  twins[1].meet(0);
  return thread;
}

CASE(kernels_of_one_library_still_overlap) {
  open_twins();
  on_threads(2, meet);
  EXPECT(twins[0].add(0) == 102);
}

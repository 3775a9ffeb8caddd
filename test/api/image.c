// A host image, as codegen and the OpenMP compilers would make it.
#include "image.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

int counter = 100;
static int *exit_log;

static size_t group_index(const tgt_call_frame *frame) {
  const tgt_dim3 id = frame->group_id;
  return ((size_t)id.z * frame->groups.y + id.y) * frame->groups.x + id.x;
}

// Kernels of the native ABI.

int32_t record(const tgt_call_frame *frame) {
  Sighting *sighting = (Sighting *)frame->args[0].data + group_index(frame);
  *sighting = (Sighting){*frame, (uintptr_t)pthread_self(), sighting->calls + 1};
  if (frame->shared_bytes != 0)
    memset(frame->shared_memory, 1, frame->shared_bytes);
  return 0;
}

/// Each group sets its element to `element * 10 + digit`, which shows the order of launches.
int32_t append_digit(const tgt_call_frame *frame) {
  int *element = (int *)frame->args[0].data + group_index(frame);
  *element = *element * 10 + *(const int *)frame->args[1].data;
  return 0;
}

int32_t fail_in_group(const tgt_call_frame *frame) {
  return group_index(frame) == (size_t)*(const int *)frame->args[0].data ? 42 : 0;
}

int32_t await_flag(const tgt_call_frame *frame) {
  while (!atomic_load((atomic_int *)frame->args[0].data))
    sched_yield();
  return 0;
}

/// Ends only once every group has begun, which takes a thread for each.
int32_t meet(const tgt_call_frame *frame) {
  atomic_uint *arrivals = frame->args[0].data;
  for (++*arrivals; *arrivals < frame->groups.x;)
    sched_yield();
  return 0;
}

static void log_exit(void) { ++*exit_log; }

int32_t log_at_exit(const tgt_call_frame *frame) {
  exit_log = frame->args[0].data;
  return atexit(log_exit);
}

__attribute__((constructor)) static void construct(void) { ++counter; }

// Target regions that add a value and `counter` to a mapped int, in each compiler's convention.

void add_words(int *sum, intptr_t value) { *sum += (int)value + counter; }

void add_after_environment(const void *environment, int *sum, intptr_t value) {
  add_words(sum, environment ? -1 : value);
}

void add_through_pointers(const void **slots) {
  add_after_environment(*(void **)slots[2], *(int **)slots[0], *(intptr_t *)slots[1]);
}

// Clang 14 does not export these.
__attribute__((used)) static void constructor_entry(void) { counter += 1000; }

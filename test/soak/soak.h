#ifndef LIBTARGET_TEST_SOAK_H
#define LIBTARGET_TEST_SOAK_H

#include <libtarget/runtime.h>

#include <pthread.h>

enum { kDevices = 2, kMostNumbers = 4096 };

/// One thread's own state.
typedef struct Worker {
  pthread_t thread;
  unsigned seed;
  long operations; ///< Calls of the native API, OpenMP constructs and reloads.
  long reloads;
  tgt_compute_stream compute[kDevices];
  uint32_t numbers[kMostNumbers];
} Worker;

/// Before any thread starts.
void prepare_operations(void);
/// A few operations of a random kind. Ends the process if one fails or gives a wrong result.
void do_random_operations(Worker *worker);

#endif

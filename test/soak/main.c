// usage: soak [OPERATIONS]
// Eight threads mix launches, maps, stream work and library reloads. Every result is checked, and
// once the pools have filled, the process must stop growing.
#include "soak.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kThreads = 8, kStages = 10, kWarmStages = 3 };

typedef struct Footprint {
  long heap_kib;
  long resident_kib;
  long descriptors;
} Footprint;

static Worker workers[kThreads];
static long operations_per_stage;
static pthread_barrier_t stage_barrier;

static Footprint measure(void) {
  Footprint footprint = {(long)(mallinfo2().uordblks / 1024)};
  char sizes[256] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || !fgets(sizes, sizeof sizes, file))
    abort();
  fclose(file);
  footprint.resident_kib = strtol(strchr(sizes, ' '), NULL, 10) * (getpagesize() / 1024);
  DIR *folder = opendir("/proc/self/fd");
  while (readdir(folder))
    ++footprint.descriptors;
  closedir(folder);
  return footprint;
}

static void *work(void *argument) {
  Worker *worker = argument;
  for (int device = 0; device < kDevices; ++device)
    tgt_compute_stream_create(device, &worker->compute[device]);
  for (int stage = 1; stage <= kStages; ++stage) {
    while (worker->operations < stage * operations_per_stage)
      do_random_operations(worker);
    // The main thread measures between these two.
    pthread_barrier_wait(&stage_barrier);
    pthread_barrier_wait(&stage_barrier);
  }
  return NULL;
}

static Footprint finish_stage(void) {
  pthread_barrier_wait(&stage_barrier);
  const Footprint now = measure();
  long operations = 0;
  long reloads = 0;
  for (int i = 0; i < kThreads; ++i) {
    operations += workers[i].operations;
    reloads += workers[i].reloads;
  }
  printf("%9ld operations, %5ld reloads: %6ld KiB of heap, %6ld KiB resident, %ld descriptors\n",
         operations, reloads, now.heap_kib, now.resident_kib, now.descriptors);
  pthread_barrier_wait(&stage_barrier);
  return now;
}

static bool is_flat(Footprint warm, Footprint last) {
#ifndef SANITIZED // A sanitizer holds on to freed memory, and looks for leaks itself.
  if (last.heap_kib > warm.heap_kib + 256 || last.resident_kib > warm.resident_kib + 2048)
    return false;
#endif
  return last.descriptors == warm.descriptors;
}

int main(int argc, char **argv) {
  operations_per_stage = (argc > 1 ? strtol(argv[1], NULL, 10) : 10000000) / kThreads / kStages;
  prepare_operations();
  pthread_barrier_init(&stage_barrier, NULL, kThreads + 1);
  for (int i = 0; i < kThreads; ++i) {
    workers[i].seed = i + 1;
    pthread_create(&workers[i].thread, NULL, work, &workers[i]);
  }
  Footprint stages[kStages];
  for (int stage = 0; stage < kStages; ++stage)
    stages[stage] = finish_stage();
  for (int i = 0; i < kThreads; ++i)
    pthread_join(workers[i].thread, NULL);

  const bool has_stayed_flat = is_flat(stages[kWarmStages - 1], stages[kStages - 1]);
  puts(has_stayed_flat ? "every result was right, and memory stayed flat" : "the process grew");
  return has_stayed_flat ? EXIT_SUCCESS : EXIT_FAILURE;
}

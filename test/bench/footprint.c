// Resident memory.
//
//   footprint N    the bytes that each of N mappings takes beside its data
//   footprint      the peak bytes of the shortest program
#include "bench.h"

#include <string.h>

static long status_bytes(const char *field) {
  FILE *file = fopen("/proc/self/status", "r");
  expect(file != NULL, "/proc is mounted");
  long kib = -1;
  for (char line[256]; kib < 0 && fgets(line, sizeof line, file);) {
    if (strncmp(line, field, strlen(field)) == 0)
      kib = strtol(line + strlen(field), NULL, 10);
  }
  fclose(file);
  return kib * 1024;
}

int main(int argc, char **argv) {
  int ran = 0;
#pragma omp target map(ran)
  ran = 1;
  expect(ran, "the region ran");
  if (argc < 2)
    return printf("%ld\n", status_bytes("VmHWM:")) < 0;

  enum { kBytes = 32 };
  const long count = strtol(argv[1], NULL, 10);
  char *data = aligned_alloc(kBytes, count * kBytes);
  memset(data, 1, count * kBytes);
  const long before = status_bytes("VmRSS:");
  for (long i = 0; i < count; ++i) {
    char *block = data + i * 7919 % count * kBytes;
#pragma omp target enter data map(to : block[ : kBytes])
  }
  printf("%ld\n", (status_bytes("VmRSS:") - before) / count - kBytes);
  free(data);
}

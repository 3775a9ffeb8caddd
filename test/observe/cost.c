// usage: cost resident|copied
//
// Launches a kernel of about 100 microseconds on three arrays of 64 KiB. See cost.py.
#include <stdlib.h>
#include <string.h>

enum { kCount = 8192, kLaunches = 4000, kSteps = 38000 };

int main(int argc, char **argv) {
  const int is_resident = argc > 1 && strcmp(argv[1], "resident") == 0;
  double *a = calloc(kCount, sizeof *a);
  double *b = calloc(kCount, sizeof *b);
  double *sums = calloc(kCount, sizeof *sums);
  for (int i = 0; i < kCount; ++i)
    a[i] = b[i] = i;

#pragma omp target data map(to : a[0 : kCount], b[0 : kCount])                                     \
    map(sums[0 : kCount]) if (is_resident)
  for (int launch = 0; launch < kLaunches; ++launch) {
#pragma omp target map(to : a[0 : kCount], b[0 : kCount]) map(sums[0 : kCount])
    {
      double weight = 0;
      for (int step = 0; step < kSteps; ++step)
        weight = weight * 0.999 + a[step % kCount];
      for (int i = 0; i < kCount; ++i)
        sums[i] += weight * b[i];
    }
  }
  return sums[1] > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

// An ordinary OpenMP program, which knows nothing of libtarget.
//
//   clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu dot.c -o dot && tgt run -- ./dot
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCount = 1000000 };
static double x[kCount], y[kCount];

int main(void) {
  for (int i = 0; i < kCount; ++i) {
    x[i] = i;
    y[i] = 2;
  }

  double dot = 0;
#pragma omp target teams distribute parallel for map(to : x, y) reduction(+ : dot)
  for (int i = 0; i < kCount; ++i)
    dot += x[i] * y[i];

  int device = -1;
#pragma omp target map(from : device)
  device = omp_is_initial_device() ? -1 : omp_get_device_num();

  const double expected = (double)kCount * (kCount - 1);
  printf("dot product on OpenMP device %d: %.0f, which is %s\n", device, dot,
         dot == expected ? "right" : "wrong");
  return dot == expected && device >= 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

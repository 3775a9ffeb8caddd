#include <omp.h>
#include <stdio.h>

#pragma omp declare target
int offset = 30;
#pragma omp end declare target

int main(void) {
  int sum = 0;
  int on_host = 1;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(from : on_host)
  for (int i = 0; i < 4; ++i) {
    sum += i + offset;
    if (i == 0)
      on_host = omp_is_initial_device();
  }
  printf("sum %d, on the %s\n", sum, on_host ? "host" : "device");
}

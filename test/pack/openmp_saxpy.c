// y += a * x on every GPU, as two `nowait` regions inside a data region.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { kTeams = 64, kThreads = 128, kCount = kTeams * kThreads };

#pragma omp begin declare target
static int item(void) {
#if defined(__NVPTX__)
  return __nvvm_read_ptx_sreg_ctaid_x() * kThreads + __nvvm_read_ptx_sreg_tid_x();
#elif defined(__AMDGCN__)
  return __builtin_amdgcn_workgroup_id_x() * kThreads + __builtin_amdgcn_workitem_id_x();
#else
  abort();
#endif
}
#pragma omp end declare target

static int count_wrong_elements(int number) {
  static float x[kCount], y[kCount];
  for (int i = 0; i < kCount; ++i)
    x[i] = y[i] = (float)i;
#pragma omp target data device(number) map(to : x) map(tofrom : y)
  {
    for (int a = 2; a <= 3; ++a) {
#pragma omp target teams ompx_bare num_teams(kTeams) thread_limit(kThreads) device(number)         \
    nowait depend(inout : y)
      y[item()] += (float)a * x[item()];
    }
#pragma omp taskwait
  }
  int wrong = 0;
  for (int i = 0; i < kCount; ++i)
    wrong += y[i] != (float)(6 * i);
  return wrong;
}

int main(void) {
  int failures = omp_get_num_devices() == 0;
  if (failures != 0)
    puts("no GPU fits this program's images");
  for (int number = 0; number < omp_get_num_devices(); ++number) {
    const int wrong = count_wrong_elements(number);
    printf("device %d: %d of %d elements are wrong\n", number, wrong, kCount);
    failures += wrong != 0;
  }
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

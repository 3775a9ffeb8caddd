// Variables that the threads of a region on the host device share, though no clause maps them.
#include "cases.h"

CASE(threads_share_an_unmapped_scalar) {
  for (int is_on_device = 0; is_on_device < 2; ++is_on_device) {
    int count = 0, seen = 0, threads = 0;
#pragma omp target parallel num_threads(2) map(seen, threads) if (target : is_on_device)
    {
#pragma omp critical
      ++count;
#pragma omp barrier
#pragma omp masked
      seen = count, threads = omp_get_num_threads();
    }
    EXPECT(seen == threads && count == 0);
  }
}

CASE(teams_share_an_unmapped_scalar) {
  int next = 0, drawn[100] = {0};
#pragma omp target teams distribute parallel for num_teams(2)
  for (int i = 0; i < 100; ++i) {
    int ticket;
#pragma omp atomic capture
    ticket = next++;
    drawn[ticket] = 1;
  }
  for (int i = 0; i < 100; ++i)
    EXPECT(drawn[i] == 1);
}

CASE(a_thread_reads_a_regions_variable_again_after_a_barrier) {
  int count = 0, seen = 0, threads = 0;
  omp_lock_t lock;
#pragma omp target parallel num_threads(2) map(seen, threads) map(alloc : lock)
  {
#pragma omp single
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    ++count;
    omp_unset_lock(&lock);
#pragma omp barrier
#pragma omp atomic
    seen += count;
#pragma omp masked
    threads = omp_get_num_threads();
  }
  EXPECT(seen == threads * threads && threads > 0);
}

#include "cases.h"

#pragma omp requires unified_shared_memory

int shared_counter = 1;
#pragma omp declare target enter(shared_counter)

CASE(kernels_use_the_hosts_memory) {
  int local = 0;
  int *heap = calloc(2, sizeof *heap);
  const int *seen = NULL;
  shared_counter = 2;
#pragma omp target map(to : local) map(present, alloc : heap[0 : 1]) map(from : seen)
  heap[1] = local = ++shared_counter, seen = &local;
  EXPECT(local == 3 && heap[1] == 3 && shared_counter == 3 && seen == &local);
  EXPECT(omp_target_is_accessible(heap, 8, 0));
}

CASE(close_makes_a_copy) {
  int data[2] = {1, 1};
  const int *seen = NULL;
#pragma omp target map(close, to : data) map(from : seen)
  ++data[0], seen = data;
  EXPECT(data[0] == 1 && seen != data);
#pragma omp target map(close, tofrom : data)
  ++data[1];
  EXPECT(data[1] == 2);
}

CASE(close_loses_no_write_to_members_or_pointees) {
  int data[2] = {1, 1};
  struct {
    int first, second;
    int *data;
  } s = {1, 1, data};
#pragma omp target map(close, tofrom : s.first, s.second)
  s.first = 7, ++s.second;
#pragma omp target map(close, tofrom : s.data[0 : 2])
  ++s.data[1];
  EXPECT(s.first == 7 && s.second == 2 && data[1] == 2 && s.data == data);
}

// A little of each thing that clang's versions pass differently.
#include "on_device.h"

typedef struct {
  int length;
  int *data;
} Row;
#pragma omp declare mapper(Row row) map(row, row.data[0 : row.length])

CASE(arguments_arrive_in_their_places) {
  int first[2] = {1, 2};
  int second[2] = {3, 4};
  const volatile double given = 0.5;
  double scale = given;
#pragma omp target map(first, second) firstprivate(scale)
  first[0] = (int)(second[1] * scale), second[0] = 10 * first[1];
  EXPECT(first[0] == 2 && second[0] == 20);
  expect_answer();
}

CASE(teams_reduce_through_a_mapper) {
  int data[100];
  for (int i = 0; i < 100; ++i)
    data[i] = i;
  Row row = {100, data};
  int sum = 0;
#pragma omp target teams distribute parallel for map(to : row) reduction(+ : sum)
  for (int i = 0; i < 100; ++i)
    sum += row.data[i];
  EXPECT(sum == 4950 && !omp_target_is_present(data, 0));
}

CASE(constructs_may_be_tasks) {
  int value = 1;
#pragma omp target enter data map(to : value) nowait depend(out : value)
#pragma omp target map(alloc : value) nowait depend(inout : value)
  value *= 3;
#pragma omp target exit data map(from : value) nowait depend(in : value)
#pragma omp taskwait
  EXPECT(value == 3);
}

// `declare target` variables and functions.
#include "cases.h"

#pragma omp begin declare target
int counter = 5;
int *cursor;
struct {
  _Alignas(256) int value;
} lined = {1};
struct {
  _Alignas(4096) int value;
} paged = {2};
#pragma omp end declare target

int linked[4] = {1, 2, 3, 4};
#pragma omp declare target link(linked)

#pragma omp begin declare target indirect
int read_counter(void) { return counter; }
#pragma omp end declare target

CASE(each_device_has_its_own_copy) {
  for (int device = 0; device < omp_get_num_devices(); ++device) {
#pragma omp target device(device) map(tofrom : counter)
    counter += device;
  }
  EXPECT(counter == 5);
  for (int device = 0; device < omp_get_num_devices(); ++device) {
#pragma omp target update from(counter) device(device)
    EXPECT(counter == 5 + device);
  }
}

CASE(a_variable_is_present_before_any_region_and_for_good) {
  counter = 7;
#pragma omp target update to(counter)
#pragma omp target exit data map(delete : counter)
  counter = 0;
#pragma omp target map(always, from : counter)
  ++counter;
  EXPECT(counter == 8);
}

CASE(variables_keep_their_alignment) {
  for (int device = 0; device < omp_get_num_devices(); ++device) {
    uintptr_t at[2];
    int sum = 0;
#pragma omp target device(device) map(from : at, sum)
    at[0] = (uintptr_t)&lined, at[1] = (uintptr_t)&paged, sum = lined.value + paged.value;
    EXPECT(at[0] % 256 == 0 && at[1] % 4096 == 0 && sum == 3);
  }
}

CASE(a_pointer_variable_is_attached) {
  int data[2] = {1, 2};
  cursor = data;
#pragma omp target enter data map(to : cursor[0 : 2])
#pragma omp target map(alloc : cursor[0 : 2])
  cursor[1] += cursor[0];
  EXPECT(data[1] == 2);
#pragma omp target exit data map(from : cursor[0 : 2])
  EXPECT(cursor == data && data[1] == 3);
}

CASE(a_linked_variable_has_storage_only_while_mapped) {
  EXPECT(!omp_target_is_present(linked, 0));
  for (int round = 0; round < 2; ++round) {
#pragma omp target map(tofrom : linked)
    linked[3] += linked[0];
  }
  EXPECT(linked[3] == 6 && !omp_target_is_present(linked, 0));
}

CASE(a_function_pointer_reaches_the_device_version) {
  int (*volatile chosen)(void) = read_counter;
  int (*function)(void) = chosen;
  counter = -1;
  int seen = 0;
#pragma omp target map(from : seen)
  seen = function();
  EXPECT(seen == 5);
}

CASE(a_function_pointer_in_mapped_data_does_too) {
  skip_without_compiler_plugin();
  struct {
    int (*functions[2])(void);
  } table = {{NULL, read_counter}};
  counter = -1;
  for (int device = 0; device < omp_get_num_devices(); ++device) {
    int seen = 0;
#pragma omp target device(device) map(to : table) map(from : seen)
    {
      counter = device;
      int (*volatile own)(void) = read_counter;
      seen = table.functions[1]() + own();
    }
    EXPECT(seen == 2 * device);
  }
}

CASE(a_kernel_knows_its_device) {
  int (*const volatile ask)(void) = omp_get_device_num;
  for (int device = 0; device < omp_get_num_devices(); ++device) {
    int wrong = 0;
#pragma omp target parallel device(device) num_threads(2) reduction(+ : wrong)
    wrong += omp_get_device_num() != device || omp_is_initial_device();
    EXPECT(wrong == 0 && ask() == omp_get_num_devices());
  }
}

#ifndef FOR_GPUS // There, flang calls the routines by their C names.
// Without omp.h's inline variants, as in a Fortran program.
int is_initial_device(void) __asm__("omp_is_initial_device_");

CASE(the_routine_itself_knows_that_it_is_not_on_the_host) {
  int is_host = 1;
#pragma omp target map(from : is_host)
  is_host = is_initial_device();
  EXPECT(!is_host && is_initial_device());
}
#endif

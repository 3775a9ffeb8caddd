// A library that is built twice, with VALUE 1 and 2. Both have the same names, for their regions
// too.
#include <omp.h>

#include <cstdlib>

#ifndef VALUE
#define VALUE 1
#endif

#pragma omp begin declare target
inline int total = 100;
inline const int kTable[2] = {1, 2};

/// Each image constructs and destroys one.
inline struct Owner {
  Owner() noexcept : cell(static_cast<int *>(std::calloc(1, sizeof(int)))) {}
  ~Owner() { std::free(cell); }
  int *cell;
} owner;
#pragma omp end declare target

extern "C" int value() {
  int result = 0;
#pragma omp target map(from : result)
  result = kTable[VALUE - 1];
  return result;
}

extern "C" int add(int amount) {
  int result = 0;
#pragma omp target map(from : result)
  {
#pragma omp atomic capture
    result = total += amount;
#pragma omp atomic
    ++*owner.cell;
  }
  return result;
}

extern "C" int count_calls() {
  int result = 0;
#pragma omp target map(from : result)
  result = *owner.cell;
  return result;
}

extern "C" int double_through_a_pointer(int start) {
  total = start;
  int *pointer = &total;
#pragma omp target map(always, tofrom : pointer[0 : 1])
  *pointer += total;
  return total;
}

extern "C" int set_and_read_through_addresses(int value) {
  const int device = omp_get_default_device();
  int *mapped = static_cast<int *>(omp_get_mapped_ptr(&total, device));
  int *own = nullptr;
#pragma omp target is_device_ptr(mapped) map(from : own)
  {
    *mapped = value;
    __atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);
    own = &total;
  }
  omp_target_memcpy(&value, own, sizeof value, 0, 0, omp_get_initial_device(), device);
  return value;
}

/// Returns once two threads have called it.
extern "C" int meet(int) {
#pragma omp target
  {
    __atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&total, __ATOMIC_SEQ_CST) < 102) {
    }
  }
  return 0;
}

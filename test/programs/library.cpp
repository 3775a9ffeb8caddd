// A library that offloads. See library.h.
#include <omp.h>

#include <cstdio>

#pragma omp begin declare target
int count = 100;
char ballast[64 << 10];

struct Witness {
  ~Witness() {
    if (destructions)
      ++*destructions;
  }
  int *destructions = nullptr;
} witness;
#pragma omp end declare target

extern "C" int bump(int device) {
  int result = 0;
#pragma omp target device(device) map(from : result)
  {
    for (size_t page = 0; page < sizeof ballast; page += 4096)
      ++ballast[page];
    result = omp_is_initial_device() ? -1 : ++count;
  }
  return result;
}

extern "C" void count_device_destructions(int *destructions) {
#pragma omp target is_device_ptr(destructions)
  witness.destructions = destructions;
}

extern "C" void map_for_good(int *data) {
#pragma omp target enter data map(to : data[0 : 1])
}

extern "C" int send_and_bump(int value) {
  count = value;
#pragma omp target update to(count)
  return bump(0);
}

#ifdef HAS_LATE_DESTRUCTOR
__attribute__((constructor(101))) static void before_registration() {
  std::printf("constructor: %d\n", bump(0));
}

__attribute__((destructor(101))) static void after_unregistration() {
  std::printf("destructor: %d\n", bump(0));
}
#endif

// The device memory and device information routines.
#include "cases.h"

#include <dlfcn.h>

// LLVM's extensions, which omp.h does not declare.
void *llvm_omp_target_alloc_host(size_t, int);
void *llvm_omp_target_alloc_shared(size_t, int);
void llvm_omp_target_free_host(void *, int);
void llvm_omp_target_free_shared(void *, int);

enum { kInitialDevice = -1 };

#ifdef FOR_GPUS // A machine has any number.
#define HOST omp_get_num_devices()
#else
#define HOST 4
#endif
#define LAST_DEVICE (HOST - 1)

CASE(minus_one_is_the_host) {
  int in = 5;
  int out = 0;
  int *there = omp_target_alloc(sizeof in, 0);
  EXPECT(omp_get_num_devices() == HOST && omp_get_initial_device() == HOST);
  EXPECT(omp_target_memcpy(there, &in, sizeof in, 0, 0, 0, kInitialDevice) == 0);
  EXPECT(omp_target_memcpy(&out, there, sizeof in, 0, 0, HOST, 0) == 0 && out == 5);
  EXPECT(omp_target_is_present(&in, kInitialDevice) && omp_get_mapped_ptr(&in, HOST) == &in);
  omp_target_free(omp_target_alloc(4, kInitialDevice), HOST);
  EXPECT(!omp_target_alloc(0, 0));
}

// an_absurd_size_gives_null: libtarget: warning: omp_target_alloc failed: cannot allocate 1 PiB
// an_absurd_size_gives_null-COUNT-2: libtarget: warning: omp_target_alloc failed
CASE(an_absurd_size_gives_null) {
  const size_t sizes[] = {1UL << 50, SIZE_MAX / 2, SIZE_MAX - 4095, SIZE_MAX};
  for (size_t i = 0; i < COUNT_OF(sizes); ++i)
    EXPECT(!omp_target_alloc(sizes[i], 0));
  int *p = omp_target_alloc(sizeof *p, 0);
  int x = 0;
#pragma omp target is_device_ptr(p) map(from : x)
  x = *p = 3;
  EXPECT(x == 3);
}

#ifndef FOR_GPUS // The message counts the devices.
// a_bad_device_number_gives_the_failure_value: libtarget: warning: omp_target_alloc failed: there is no device 99: this program has devices 0 to 3, and 4 is the host.
// a_bad_device_number_gives_the_failure_value-NEXT: TGT_HOST_DEVICES
// a_bad_device_number_gives_the_failure_value-COUNT-23: libtarget: warning
CASE(a_bad_device_number_gives_the_failure_value) {
  const size_t one = 1;
  const size_t zero = 0;
  int a = 0;
  int b = 0;
  for (int device = 99; device >= -7; device -= 106) {
    EXPECT(!omp_target_alloc(4, device));
    omp_target_free(NULL, device);
    EXPECT(!omp_target_is_present(&a, device) && !omp_target_is_accessible(&a, 4, device));
    EXPECT(!omp_get_mapped_ptr(&a, device) && !omp_target_memset(&a, 0, 4, device));
    EXPECT(omp_target_memcpy(&a, &b, 4, 0, 0, device, HOST));
    EXPECT(omp_target_memcpy_async(&a, &b, 4, 0, 0, device, HOST, 0, NULL));
    EXPECT(omp_target_memcpy_rect(&a, &b, 4, 1, &one, &zero, &zero, &one, &one, HOST, device));
    EXPECT(omp_target_associate_ptr(&a, &b, 4, 0, device));
    EXPECT(omp_target_disassociate_ptr(&a, device));
    EXPECT(omp_pause_resource(omp_pause_soft, device));
  }
}
#endif

// bad_addresses_and_sizes_are_refused: libtarget: warning: omp_target_memcpy failed: an address is null
// bad_addresses_and_sizes_are_refused: libtarget: warning: omp_target_memcpy failed: 12 bytes at offset 0 run past the end of the 8 bytes
// bad_addresses_and_sizes_are_refused: libtarget: warning: omp_target_memcpy_rect failed: source: 2 elements at offset 1 do not fit dimension 1, which has 2
// bad_addresses_and_sizes_are_refused: libtarget: warning: omp_target_free failed: cannot free
CASE(bad_addresses_and_sizes_are_refused) {
  int host[4] = {0};
  void *there = omp_target_alloc(8, 0);
  const size_t volume[] = {1, 2};
  const size_t origin[] = {0, 0};
  const size_t shifted[] = {0, 1};
  EXPECT(omp_target_memcpy(NULL, host, 4, 0, 0, 0, HOST));
  EXPECT(omp_target_memcpy(there, host, 8, 4, 0, 0, HOST));
  EXPECT(
      omp_target_memcpy_rect(there, host, 4, 2, volume, origin, shifted, volume, volume, 0, HOST));
  omp_target_free(there, 0);
  omp_target_free(there, 0);
}

CASE(rectangles_of_any_element_size) {
  const size_t volume[] = {2, 3, 2};
  const size_t to_offsets[] = {1, 0, 2};
  const size_t from_offsets[] = {0, 1, 0};
  const size_t to_shape[] = {3, 3, 4};
  const size_t from_shape[] = {2, 4, 2};
  EXPECT(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, HOST) >= 3);
  for (size_t size = 1; size <= 8; ++size) {
    unsigned char from[16 * 8];
    unsigned char back[36 * 8];
    for (size_t i = 0; i < sizeof from; ++i)
      from[i] = i + 1;
    void *there =
        omp_target_memset(omp_target_alloc(36 * size, LAST_DEVICE), 0, 36 * size, LAST_DEVICE);
    EXPECT(!omp_target_memcpy_rect(there, from, size, 3, volume, to_offsets, from_offsets, to_shape,
                                   from_shape, LAST_DEVICE, HOST));
    EXPECT(!omp_target_memcpy(back, there, 36 * size, 0, 0, HOST, LAST_DEVICE));
    for (size_t i = 0; i < 36 * size; ++i) {
      const size_t plane = i / size / 12, row = i / size / 4 % 3, column = i / size % 4;
      const size_t source = ((plane - 1) * 4 + row + 1) * 2 + column - 2;
      EXPECT(back[i] == (plane >= 1 && column >= 2 ? from[source * size + i % size] : 0));
    }
  }
}

#ifdef FOR_GPUS // It has no usleep.
#define DAWDLE() (void)0
#else
#define DAWDLE() usleep(20000)
#endif

CASE(asynchronous_routines_follow_depend_objects) {
  int source[2] = {0};
  int result[3] = {0};
  int *there = omp_target_alloc(sizeof result, 0);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : source)
#pragma omp target nowait map(from : source) depend(out : source)
  DAWDLE(), source[0] = 1, source[1] = 2;
  EXPECT(omp_target_memset_async(there, 0xff, sizeof result, 0, 1, &order) == there);
  EXPECT(!omp_target_memcpy_async(there, source, sizeof source, 0, 0, 0, HOST, 1, &order));
  {
    size_t three = 3;
    const size_t zero = 0;
    EXPECT(!omp_target_memcpy_rect_async(result, there, sizeof(int), 1, &three, &zero, &zero,
                                         &three, &three, HOST, 0, 1, &order));
    three = 0;
  }
#pragma omp taskwait
  EXPECT(result[0] == 1 && result[1] == 2 && result[2] == -1);
}

// associated_memory_is_used_as_mapped: libtarget: warning: omp_target_associate_ptr failed: cannot associate
// associated_memory_is_used_as_mapped: libtarget: warning: omp_target_disassociate_ptr failed: {{.*}} is held by 'ompx_hold'
// associated_memory_is_used_as_mapped: libtarget: warning: omp_target_disassociate_ptr failed: {{.*}} is not an address that was associated
CASE(associated_memory_is_used_as_mapped) {
  int host = 1;
  int *there = omp_target_alloc(2 * sizeof host, 0);
  EXPECT(!omp_target_associate_ptr(&host, there, sizeof host, sizeof host, 0));
  EXPECT(!omp_target_associate_ptr(&host, there, sizeof host, sizeof host, 0));
  EXPECT(omp_target_associate_ptr(&host, there, sizeof host, 0, 0));
#pragma omp target update to(host)
#pragma omp target exit data map(delete : host)
#pragma omp target map(tofrom : host)
  ++host;
  EXPECT(host == 1 && omp_get_mapped_ptr(&host, 0) == there + 1);
#pragma omp target data map(ompx_hold, alloc : host)
  EXPECT(omp_target_disassociate_ptr(&host, 0));
  EXPECT(!omp_target_disassociate_ptr(&host, 0) && omp_target_disassociate_ptr(&host, 0));
  EXPECT(!omp_target_memcpy(&host, there, sizeof host, 0, sizeof host, HOST, 0) && host == 2);
}

CASE(pinned_and_managed_memory_serve_both_sides) {
  int *pinned = llvm_omp_target_alloc_host(sizeof(int), 0);
  int *managed = llvm_omp_target_alloc_shared(sizeof(int), 0);
  *pinned = 4;
#pragma omp target is_device_ptr(pinned, managed)
  *managed = *pinned + 1;
  EXPECT(*managed == 5);
  llvm_omp_target_free_host(pinned, 0);
  llvm_omp_target_free_shared(managed, 0);
}

CASE(only_a_hard_pause_drops_mapped_data) {
  int x = 1;
#pragma omp target enter data map(to : x) device(LAST_DEVICE)
  EXPECT(!omp_pause_resource(omp_pause_soft, LAST_DEVICE) &&
         omp_target_is_present(&x, LAST_DEVICE));
  EXPECT(!omp_pause_resource(omp_pause_hard, LAST_DEVICE) &&
         !omp_target_is_present(&x, LAST_DEVICE));
#pragma omp target map(tofrom : x) device(LAST_DEVICE)
  ++x;
  EXPECT(x == 2 && !omp_pause_resource_all(omp_pause_soft));
}

CASE(each_device_has_its_own_uid) {
  for (int device = 0; device <= HOST; ++device)
    EXPECT(omp_get_device_from_uid(omp_get_uid_from_device(device)) == device);
  EXPECT(omp_get_device_from_uid("no such device") == omp_invalid_device);
}

#ifndef FOR_GPUS // Only `tgt run` puts these names on the path.
CASE(every_compilers_soname_is_this_one_library) {
  const char *const names[] = {"libomptarget.so",      "libomptarget.so.15",
                               "libomptarget.so.16",   "libomptarget.so.19.1",
                               "libomptarget.so.22.1", "libomptarget.so.23.1"};
  for (size_t i = 0; i < COUNT_OF(names); ++i) {
    void *library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    EXPECT(library && dlvsym(library, "omp_target_alloc", "VERS1.0") == (void *)omp_target_alloc);
    EXPECT(dlsym(library, "tgt_launch"));
  }
}
#endif

CASE(a_repeated_region_maps_afresh) {
  int values[8] = {0};
  for (int round = 1; round <= 12; ++round) {
    const int length = round % 3 == 0 ? 8 : 4;
    values[length - 1] = round;
#pragma omp target map(values[ : length])
    values[0] = values[length - 1];
    EXPECT(values[0] == round && !omp_target_is_present(values, 0));
    if (round == 7)
      EXPECT(omp_pause_resource(omp_pause_soft, 0) == 0);
  }
}

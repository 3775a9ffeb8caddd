// OpenMP on a GPU, as far as it goes without a device runtime: data constructs, the routines, and
// `ompx_bare` regions. The comments are directives for run_case.sh.
#include "../programs/cases.h"
#include "openmp_driver.h"

#pragma omp begin declare target
static int item(void) {
#if defined(__NVPTX__)
  return __nvvm_read_ptx_sreg_ctaid_x() * 8 + __nvvm_read_ptx_sreg_tid_x();
#elif defined(__AMDGCN__)
  return __builtin_amdgcn_workgroup_id_x() * 8 + __builtin_amdgcn_workitem_id_x();
#else
  abort();
#endif
}
int scale = 3;
#pragma omp end declare target

CASE(a_region_maps_its_data_and_copies_its_private_data) {
  int in[16], out[16] = {0};
  struct {
    int offsets[40];
  } table = {.offsets[39] = 100};
  for (int i = 0; i < 16; ++i)
    in[i] = i;
  scale = 5;
#pragma omp target update to(scale)
#pragma omp target teams ompx_bare num_teams(2) thread_limit(8) map(to : in) firstprivate(table)
  out[item()] = in[item()] * scale + table.offsets[39];
  for (int i = 0; i < 16; ++i)
    EXPECT(out[i] == i * 5 + 100);
  EXPECT(omp_get_num_devices() == 2);
}

CASE(a_warm_region_on_resident_data_is_two_driver_calls) {
  int count = 0;
#pragma omp target data map(count)
  for (int round = 0; round < 3; ++round) {
    driver()->reset_calls();
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(count)
    ++count;
    EXPECT(round == 0 || driver()->calls(NULL) == 2);
  }
  EXPECT(count == 3);
}

typedef struct Row {
  int length;
  int *values;
} Row;
#pragma omp declare mapper(Row row) map(row, row.values[0 : row.length])

CASE(the_copies_of_a_mapper_are_merged) {
  enum { kRows = 800, kLength = 5 };
  static Row rows[kRows];
  static int values[kRows][8];
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < kRows; ++i)
      rows[i] = (Row){kLength, values[i]};
    if (round == 2)
      driver()->reset_calls();
#pragma omp target teams ompx_bare num_teams(kRows / 8) thread_limit(8) map(rows[0 : kRows])
    rows[item()].values[kLength - 1] += item();
    for (int i = 0; i < kRows; ++i)
      EXPECT(rows[i].values == values[i] && values[i][kLength - 1] == round * i);
  }
  // Unmerged, each row is three copies to the device and two back.
  EXPECT(driver()->calls(NULL) < kRows / 4);
}

CASE(rectangles_and_peers_are_copied_by_the_driver) {
  int field[6][10], back[6][10] = {0};
  for (int i = 0; i < 60; ++i)
    field[i / 10][i % 10] = i;
  const int host = omp_get_initial_device();
  void *first = omp_target_alloc(sizeof field, 0), *second = omp_target_alloc(sizeof field, 1);
  void *third = omp_target_alloc(sizeof field, 1);
  const size_t volume[] = {4, 3}, corner[] = {1, 2}, origin[] = {0, 0}, shape[] = {6, 10};
  EXPECT(omp_target_memcpy_rect(first, field, 4, 2, volume, origin, corner, shape, shape, 0,
                                host) == 0);
  EXPECT(omp_target_memcpy(second, first, sizeof field, 0, 0, 1, 0) == 0);
  EXPECT(omp_target_memcpy_rect(third, second, 4, 2, volume, corner, origin, shape, shape, 1, 1) ==
         0);
  EXPECT(omp_target_memcpy_rect(back, third, 4, 2, volume, corner, corner, shape, shape, host, 1) ==
         0);
  for (int i = 0; i < 60; ++i) {
    const int row = i / 10, column = i % 10;
    EXPECT(back[row][column] == (row >= 1 && row < 5 && column >= 2 && column < 5 ? i : 0));
  }
  EXPECT(driver()->calls(is_cuda() ? "cuMemcpy2DAsync_v2" : "hipMemcpy2DAsync") == 3);
  EXPECT(driver()->calls(is_cuda() ? "cuMemcpyPeerAsync" : "hipMemcpyPeerAsync") == 1);
}

// devices_without_a_direct_path_still_copy-env: GPUSIM_PEER_ACCESS=0
CASE(devices_without_a_direct_path_still_copy) {
  void *first = omp_target_alloc(4, 0), *second = omp_target_alloc(4, 1);
  int value = 9, back = 0;
  EXPECT(omp_target_memcpy(first, &value, 4, 0, 0, 0, omp_get_initial_device()) == 0);
  EXPECT(omp_target_memcpy(second, first, 4, 0, 0, 1, 0) == 0);
  EXPECT(omp_target_memcpy(&back, second, 4, 0, 0, omp_get_initial_device(), 1) == 0);
  EXPECT(back == 9);
}

CASE(an_interop_object_hands_out_the_native_stream) {
  omp_interop_t interop = omp_interop_none;
  int code = -1, value = -1;
#pragma omp interop init(targetsync : interop) device(1)
  EXPECT(omp_get_interop_int(interop, omp_ipr_fr_id, NULL) ==
         (is_cuda() ? omp_ifr_cuda_driver : omp_ifr_hip));
  EXPECT(strcmp(omp_get_interop_str(interop, omp_ipr_vendor_name, NULL),
                is_cuda() ? "nvidia" : "amd") == 0);
  EXPECT(omp_get_interop_int(interop, omp_ipr_device, &code) == 1 && code == omp_irc_success);
  EXPECT(omp_get_interop_ptr(interop, omp_ipr_device_context, NULL) != NULL);

  void *memory = omp_target_alloc(sizeof value, 1);
  int (*fill)(void *, int, size_t, void *) =
      in_driver(is_cuda() ? "cuMemsetD8Async" : "hipMemsetAsync");
  EXPECT(fill(memory, 1, sizeof value, omp_get_interop_ptr(interop, omp_ipr_targetsync, NULL)) ==
         0);
#pragma omp interop use(interop)
  EXPECT(driver()->pending() == 0);
  const uint64_t streams = driver()->live().streams;
#pragma omp interop destroy(interop)
  EXPECT(driver()->live().streams == streams - 1);
  omp_target_memcpy(&value, memory, sizeof value, 0, 0, omp_get_initial_device(), 1);
  EXPECT(value == 0x01010101);
}

// a_crash_names_the_region-status: 1
// a_crash_names_the_region: libtarget: error: {{.*}}region '{{.*}}a_crash{{.*}}' failed
// a_crash_names_the_region: A kernel has crashed
CASE(a_crash_names_the_region) {
  int on_host = 0, *unmapped = &on_host;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) is_device_ptr(unmapped)
  *unmapped = 1;
}

static void run_late(void) {
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1)
  ++scale;
}

// a_region_after_the_drivers_end_is_refused-status: 1
// a_region_after_the_drivers_end_is_refused: libtarget: error:
// a_region_after_the_drivers_end_is_refused: driver has shut down
CASE(a_region_after_the_drivers_end_is_refused) {
  atexit(run_late);
  run_late();
}

CASE(the_programs_random_numbers_go_on_unchanged) {
  srandom(0);
  const long expected[] = {random(), random(), random()};
  srandom(0);
  EXPECT(random() == expected[0]);
  for (int device = 0; device < 2; ++device) {
    int number = 0;
#pragma omp target enter data map(to : number) device(device)
    EXPECT(random() == expected[1 + device]);
#pragma omp target exit data map(release : number) device(device)
  }
}

static void write_at(int *numbers, long index) {
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) is_device_ptr(numbers)
  numbers[index] = 1;
}

/// Says so first, which shows that no earlier access has faulted.
static void write_wrongly_at(int *numbers, long index) {
  fputs("the wrong access\n", stderr);
  write_at(numbers, index);
}

/// A block whose two ends have been written.
static int *usable_block(long count) {
  int *numbers = omp_target_alloc(count * sizeof(int), 0);
  write_at(numbers, 0);
  write_at(numbers, count - 1);
  return numbers;
}

// an_overrun_of_a_small_block_faults-status: 1
// an_overrun_of_a_small_block_faults: the wrong access
// an_overrun_of_a_small_block_faults: {{.*}}write_at{{.*}} wrote 4 bytes
// an_overrun_of_a_small_block_faults: libtarget: error:
CASE(an_overrun_of_a_small_block_faults) { write_wrongly_at(usable_block(5), 5); }

// an_overrun_of_a_large_block_faults-status: 1
// an_overrun_of_a_large_block_faults: the wrong access
// an_overrun_of_a_large_block_faults: {{.*}}write_at{{.*}} wrote 4 bytes
// an_overrun_of_a_large_block_faults: libtarget: error:
CASE(an_overrun_of_a_large_block_faults) { write_wrongly_at(usable_block(100001), 100001); }

// a_reused_block_has_its_new_extent-status: 1
// a_reused_block_has_its_new_extent: the wrong access
// a_reused_block_has_its_new_extent: {{.*}}write_at{{.*}} wrote 4 bytes
// a_reused_block_has_its_new_extent: libtarget: error:
CASE(a_reused_block_has_its_new_extent) {
  int *longer = usable_block(100001);
  omp_target_free(longer, 0);
  EXPECT(usable_block(100000) == longer);
  write_wrongly_at(longer, 100000);
}

// an_overrun_into_a_freed_neighbour_faults-status: 1
// an_overrun_into_a_freed_neighbour_faults: the wrong access
// an_overrun_into_a_freed_neighbour_faults: {{.*}}write_at{{.*}} wrote 4 bytes
// an_overrun_into_a_freed_neighbour_faults: libtarget: error:
CASE(an_overrun_into_a_freed_neighbour_faults) {
  int *first = usable_block(1024);
  int *second = usable_block(1024);
  EXPECT(second == first + 1024);
  omp_target_free(second, 0);
  write_wrongly_at(first, 1024);
}

// a_write_to_a_freed_small_block_faults-status: 1
// a_write_to_a_freed_small_block_faults: the wrong access
// a_write_to_a_freed_small_block_faults: {{.*}}write_at{{.*}} wrote 4 bytes
// a_write_to_a_freed_small_block_faults: libtarget: error:
CASE(a_write_to_a_freed_small_block_faults) {
  int *numbers = usable_block(5);
  omp_target_free(numbers, 0);
  write_wrongly_at(numbers, 0);
}

// a_write_to_a_freed_large_block_faults-status: 1
// a_write_to_a_freed_large_block_faults: the wrong access
// a_write_to_a_freed_large_block_faults: {{.*}}write_at{{.*}} wrote 4 bytes
// a_write_to_a_freed_large_block_faults: libtarget: error:
CASE(a_write_to_a_freed_large_block_faults) {
  int *numbers = usable_block(100000);
  omp_target_free(numbers, 0);
  write_wrongly_at(numbers, 0);
}

// a_read_before_a_section_faults-status: 1
// a_read_before_a_section_faults: a_read_before_a_section_faults{{.*}} read 4 bytes
// a_read_before_a_section_faults: libtarget: error:
CASE(a_read_before_a_section_faults) {
  _Alignas(16) int numbers[8] = {0};
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(numbers[1 : 4])
  numbers[1] = numbers[item()];
}

// an_overrun_of_a_mapping_faults-status: 1
// an_overrun_of_a_mapping_faults: work-item (5,0,0) {{.*}} wrote 4 bytes
// an_overrun_of_a_mapping_faults: libtarget: error:
CASE(an_overrun_of_a_mapping_faults) {
  int numbers[8];
#pragma omp target teams ompx_bare num_teams(1) thread_limit(6) map(from : numbers[ : 5])
  numbers[item()] = 1;
}

// an_overrun_shows_without_the_pool-env: LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0
// an_overrun_shows_without_the_pool-status: 1
// an_overrun_shows_without_the_pool: work-item (5,0,0) {{.*}} wrote 4 bytes
// an_overrun_shows_without_the_pool: libtarget: error:
CASE(an_overrun_shows_without_the_pool) {
  int numbers[8];
#pragma omp target teams ompx_bare num_teams(1) thread_limit(6) map(from : numbers[ : 5])
  numbers[item()] = 1;
}

// the_stack_grows_on_request-env: LIBOMPTARGET_STACK_SIZE=8K
CASE(the_stack_grows_on_request) {
  size_t bytes = 1;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(bytes)
  bytes = 0;
  int (*get_limit)(size_t *, int) = in_driver(is_cuda() ? "cuCtxGetLimit" : "hipDeviceGetLimit");
  EXPECT(get_limit(&bytes, 0) == 0 && bytes == 8192);
}

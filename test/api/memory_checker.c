// In a process with AddressSanitizer, exactly the bytes of each block of a host device are valid.
#include <libtarget/runtime.h>

#include <stdio.h>
#include <stdlib.h>

int __asan_address_is_poisoned(const volatile void *address);
void *__asan_region_is_poisoned(void *begin, size_t bytes);
void *omp_target_alloc(size_t bytes, int device);
void omp_target_free(void *address, int device);

#define EXPECT(condition) ((condition) ? (void)0 : (puts("not so: " #condition), exit(1)))

static char *last_seen;

static void expect_exact(char *begin, size_t bytes) {
  EXPECT(__asan_address_is_poisoned(begin - 1));
  EXPECT(!__asan_region_is_poisoned(begin, bytes));
  EXPECT(__asan_address_is_poisoned(begin + bytes));
  last_seen = begin;
}

static int32_t inspect(const tgt_call_frame *frame) {
  expect_exact(frame->args[0].data, frame->args[0].size);
  return 0;
}

static void expect_last_is_gone(void) {
  EXPECT(__asan_address_is_poisoned(last_seen));
  EXPECT(tgt_fill(tgt_blocking_stream(0), last_seen, 0, 1) == TGT_ERROR_INVALID_ARGUMENT);
}

int main(void) {
  const tgt_parameter buffer = {TGT_PARAMETER_BUFFER, 1, 0, "data"};
  const tgt_kernel signature = {TGT_HANDLE_VERSION, 1, &buffer, "inspect"};
  const tgt_kernel *kernel = NULL;
  EXPECT(tgt_kernel_wrap(0, (void *)inspect, &signature, &kernel) == TGT_SUCCESS);
  const tgt_grid grid = tgt_grid_1d(1, 1);
  const uint8_t direction = TGT_MAP_TOFROM;

  const size_t sizes[] = {1, 100, 4096, 40000, 5 << 20};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) {
    void *address = NULL;
    for (tgt_memory_kind kind = TGT_MEMORY_DEVICE; kind <= TGT_MEMORY_MANAGED; ++kind) {
      EXPECT(tgt_alloc(0, kind, sizes[i], &address) == TGT_SUCCESS);
      expect_exact(address, sizes[i]);
      EXPECT(tgt_free(0, address) == TGT_SUCCESS);
      expect_last_is_gone();
    }
    address = omp_target_alloc(sizes[i], 0);
    expect_exact(address, sizes[i]);
    omp_target_free(address, 0);
    expect_last_is_gone();

    // The offset makes the mapping pad its storage; a second run would reuse a small region's.
    char *host = calloc(sizes[i] + 8, 1);
    for (size_t run = 0; run < 4; ++run) {
      const tgt_arg range = {host + run / 2 * 8, sizes[i]};
      EXPECT(tgt_launch_mapped(tgt_blocking_stream(0), kernel, &grid, &range, &direction, 1) ==
             TGT_SUCCESS);
      expect_last_is_gone();
    }
    free(host);
  }
  return tgt_kernel_release(kernel);
}

// Launches the kernel of kernel.c on device 0, and checks what it computed.
//
//   tgt compile kernel.c -o kernel.o && cc main.c kernel.o -ltarget -o saxpy
#include <libtarget/runtime.h>

#include <stdio.h>
#include <stdlib.h>

TGT_DECLARE_KERNEL(saxpy);

enum { kCount = 1000000, kGroupSize = 256 };
static float x[kCount], y[kCount];

static void check(tgt_status status) {
  if (status != TGT_SUCCESS) {
    fprintf(stderr, "saxpy: %s\n", tgt_error_message());
    exit(EXIT_FAILURE);
  }
}

int main(void) {
  for (int i = 0; i < kCount; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }

  const int device = 0;
  const tgt_stream stream = tgt_blocking_stream(device);
  void *device_x = NULL;
  void *device_y = NULL;
  check(tgt_alloc(device, TGT_MEMORY_DEVICE, sizeof x, &device_x));
  check(tgt_alloc(device, TGT_MEMORY_DEVICE, sizeof y, &device_y));
  check(tgt_copy_to_device(stream, device_x, x, sizeof x));
  check(tgt_copy_to_device(stream, device_y, y, sizeof y));

  const float a = 2;
  const int64_t n = kCount;
  const tgt_arg args[] = {TGT_VALUE_ARG(a), tgt_buffer_arg(device_x, sizeof x),
                          tgt_buffer_arg(device_y, sizeof y), TGT_VALUE_ARG(n)};
  const tgt_grid grid = tgt_grid_1d((kCount + kGroupSize - 1) / kGroupSize, kGroupSize);
  check(tgt_launch(stream, &tgt_kernel_saxpy, &grid, args, sizeof args / sizeof *args));

  check(tgt_copy_to_host(stream, y, device_y, sizeof y));
  check(tgt_free(device, device_x));
  check(tgt_free(device, device_y));

  int right = 0;
  for (int i = 0; i < kCount; ++i)
    right += y[i] == a * x[i] + 1;
  tgt_device_properties properties = {.size = sizeof properties};
  check(tgt_device_get_properties(device, &properties));
  printf("saxpy on %s (%s): %d of %d results are right, y[21] = %g\n", properties.plugin,
         properties.architecture, right, kCount, y[21]);
  return right == kCount ? EXIT_SUCCESS : EXIT_FAILURE;
}

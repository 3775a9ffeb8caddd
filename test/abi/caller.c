// The host's half of a kept object. It passes every struct that has a size, as it was at the time.
#include "kernels.h"

#include <libtarget/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TGT_DECLARE_KERNEL(transform);
TGT_DECLARE_KERNEL(accumulate);
TGT_DECLARE_KERNEL(fail_with);
TGT_DECLARE_GLOBAL(total);

#define EXPECT(condition) expect(condition, #condition)
#define SUCCEEDS(call) expect((call) == TGT_SUCCESS, #call)

static void expect(bool holds, const char *text) {
  if (holds)
    return;
  printf("failed: %s\n  The last error was: %s\n", text, tgt_error_message());
  exit(EXIT_FAILURE);
}

static void run_at_once(void *context, void (*task)(void *), void *argument) {
  (void)context;
  task(argument);
}

static void run_kernels(int device) {
  enum { kCount = 24 };
  uint32_t numbers[kCount];
  for (uint32_t i = 0; i < kCount; ++i)
    numbers[i] = i;
  void *there = NULL;
  tgt_compute_stream compute;
  SUCCEEDS(tgt_alloc(device, TGT_MEMORY_DEVICE, sizeof numbers, &there));
  SUCCEEDS(tgt_compute_stream_create(device, &compute));

  const Affine by = {3, 1};
  const int64_t count = kCount;
  const tgt_arg args[] = {tgt_buffer_arg(there, sizeof numbers),
                          tgt_buffer_arg(numbers, sizeof numbers), TGT_VALUE_ARG(by),
                          TGT_VALUE_ARG(count)};
  const uint8_t directions[] = {TGT_MAP_NONE, TGT_MAP_TO, TGT_MAP_NONE, TGT_MAP_NONE};
  tgt_grid grid = tgt_grid_3d((tgt_dim3){3, 2, 1}, (tgt_dim3){2, 3, 1});
  SUCCEEDS(tgt_launch_mapped(compute.stream, &tgt_kernel_transform, &grid, args, directions, 4));
  grid = tgt_grid_1d(3, 8);
  grid.shared_bytes = 8 * sizeof(uint32_t);
  SUCCEEDS(tgt_launch(compute.stream, &tgt_kernel_accumulate, &grid, args, 1));

  void *address = NULL;
  uint32_t total = 0;
  SUCCEEDS(tgt_global_get_address(device, &tgt_global_total, &address));
  SUCCEEDS(tgt_copy_to_host(compute.stream, &total, address, sizeof total));
  SUCCEEDS(tgt_copy_to_host(compute.stream, numbers, there, sizeof numbers));
  SUCCEEDS(tgt_stream_destroy(compute.stream));
  SUCCEEDS(tgt_free(device, there));
  EXPECT(numbers[23] == 70 && total == 1000 + 3 * (23 * 24 / 2) + 24);

  const int32_t code = 42;
  const tgt_arg arg = TGT_VALUE_ARG(code);
  const tgt_stream blocking = tgt_blocking_stream(device);
  EXPECT(tgt_launch(blocking, &tgt_kernel_fail_with, &grid, &arg, 1) == TGT_ERROR_KERNEL_FAILED);
  EXPECT(strstr(tgt_error_message(), "42"));
  EXPECT(tgt_launch(blocking, &tgt_kernel_fail_with, &grid, args, 1) == TGT_ERROR_INVALID_ARGUMENT);
}

/// Runs the kernels on the first device of the plugin with this name.
int run_kept_object(const char *plugin_name) {
  tgt_plugin_properties plugin = {.size = sizeof plugin, .name = ""};
  for (int number = 0; strcmp(plugin.name, plugin_name) != 0; ++number)
    SUCCEEDS(tgt_plugin_get_properties(number, &plugin));
  EXPECT(plugin.device_count > 0);
  const int device = plugin.first_device;

  tgt_device_properties properties = {.size = sizeof properties};
  tgt_native_handles handles = {.size = sizeof handles};
  SUCCEEDS(tgt_device_get_properties(device, &properties));
  SUCCEEDS(tgt_stream_get_native(tgt_blocking_stream(device), &handles));
  EXPECT(strcmp(properties.plugin, plugin_name) == 0 && properties.max_shared_bytes >= 1024);
  EXPECT((handles.api == TGT_NATIVE_NONE) == (properties.warp_size == 1));
  if (strcmp(plugin_name, "host") == 0)
    SUCCEEDS(tgt_device_set_task_runner(
        device, &(tgt_task_runner){sizeof(tgt_task_runner), 2, NULL, run_at_once}));

  run_kernels(device);
  printf("the kept object runs on %s\n", plugin_name);
  return EXIT_SUCCESS;
}

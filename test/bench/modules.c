// Nanoseconds for each kernel to register, launch once and unregister MODULES modules that have
// KERNELS kernels each. IMAGE exports `kernel_0` and so on, which add 1 to their argument.
//
//   modules IMAGE MODULES KERNELS
#include "bench.h"

#include <libtarget/runtime.h>

// The descriptors that a compiler would emit.

typedef struct Entry {
  uint64_t zero;
  uint16_t version, kind;
  uint32_t flags;
  const void *address;
  const char *name;
  uint64_t unused[3];
} Entry;

typedef struct Module {
  int32_t image_count;
  const void *images;
  const Entry *begin, *end;
  const void *image[4];
} Module;

void __tgt_register_lib(const Module *descriptor);
void __tgt_unregister_lib(const Module *descriptor);

typedef struct Kernel {
  tgt_kernel handle;
  char name[32];
} Kernel;

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  size_t bytes = 0;
  char *image = read_file(argv[1], &bytes);
  const long module_count = strtol(argv[2], NULL, 10), each = strtol(argv[3], NULL, 10);
  const long count = module_count * each;
  Module *modules = calloc(module_count, sizeof *modules);
  Entry *entries = calloc(count, sizeof *entries);
  Kernel *kernels = calloc(count, sizeof *kernels);
  static const tgt_parameter counter = {TGT_PARAMETER_BUFFER, sizeof(long), sizeof(long), ""};
  for (long i = 0; i < count; ++i) {
    const char *name = kernels[i].name;
    snprintf(kernels[i].name, sizeof kernels[i].name, "kernel_%ld", i % each);
    kernels[i].handle = (tgt_kernel){TGT_HANDLE_VERSION, 1, &counter, name};
    entries[i] = (Entry){0, 1, TGT_OFFLOAD_ENTRY_KIND, 0, &kernels[i].handle, name, {0}};
  }
  for (long i = 0; i < module_count; ++i) {
    const Entry *begin = entries + i * each, *end = begin + each;
    modules[i] = (Module){1, modules[i].image, begin, end, {image, image + bytes, begin, end}};
  }

  // Opens the device, which is no module's cost.
  void *nothing = NULL;
  tgt_alloc(0, TGT_MEMORY_DEVICE, 0, &nothing);

  long launches = 0;
  const tgt_arg arg = tgt_buffer_arg(&launches, sizeof launches);
  const tgt_grid grid = tgt_grid_1d(1, 1);
  const double start = now_ns();
  for (long i = 0; i < module_count; ++i)
    __tgt_register_lib(&modules[i]);
  for (long i = 0; i < count; ++i)
    tgt_launch(tgt_blocking_stream(0), &kernels[i].handle, &grid, &arg, 1);
  for (long i = module_count; i-- > 0;)
    __tgt_unregister_lib(&modules[i]);
  printf("%.1f\n", (now_ns() - start) / (double)count);
  expect(launches == count, "every kernel ran");
  free(kernels);
  free(entries);
  free(modules);
  free(image);
}

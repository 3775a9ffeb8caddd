// The median nanoseconds of one launch and wait.
//
//   kernel_speed CASE libtarget
//   kernel_speed CASE OpenMP        the same work as a plain parallel loop
//   kernel_speed CASE kernels.cl    on PoCL
#include "bench.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <libtarget/runtime.h>

#include <string.h>
#include <sys/mman.h>

TGT_DECLARE_KERNEL(empty);
TGT_DECLARE_KERNEL(triad);
TGT_DECLARE_KERNEL(stencil);
TGT_DECLARE_KERNEL(tiled_matmul);
TGT_DECLARE_KERNEL(tree_sum);

enum { kLength = 1 << 22, kLeastSamples = 5, kMostSamples = 101, kBuffers = 3 };
static _Alignas(4096) float out[kLength], a[kLength], b[kLength];
static float *const buffers[kBuffers] = {out, a, b};

static void empty_loop(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i)
    __asm__ volatile("");
}

static void triad_loop(int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i)
    out[i] = a[i] + 3 * b[i];
}

static void stencil_loop(int n) {
#pragma omp parallel for
  for (int y = 1; y < n - 1; ++y)
    for (int i = y * n + 1; i < y * n + n - 1; ++i)
      out[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n];
}

// What out[i] must become. Small whole numbers keep the sums exact.

static float triad_at(int i, int n) { return i < n ? a[i] + 3 * b[i] : 0; }

static float stencil_at(int i, int n) {
  const int is_inner = i % n > 0 && i % n < n - 1 && i / n > 0 && i / n < n - 1;
  return is_inner ? a[i - 1] + a[i + 1] + a[i - n] + a[i + n] : 0;
}

static float product_at(int i, int n) {
  float sum = 0;
  for (int k = 0; i < n * n && k < n; ++k)
    sum += a[i / n * n + k] * b[k * n + i % n];
  return sum;
}

static float sum_at(int i, int n) {
  float sum = 0;
  for (int k = 0; i < n / 256 && k < 256; ++k)
    sum += a[i * 256 + k];
  return sum;
}

typedef struct Case {
  const char *name;
  const tgt_kernel *kernel;
  void (*loop)(int n);
  size_t items[2], group[2];
  int n, samples, launches_per_sample;
  float (*expected)(int i, int n);
} Case;

static const Case cases[] = {
    {"one_group", &tgt_kernel_empty, NULL, {1, 1}, {1, 1}, 1, 1, 400000, NULL},
    {"many_groups", &tgt_kernel_empty, empty_loop, {1 << 16, 1}, {256, 1}, 256, 101, 500, NULL},
    {"triad", &tgt_kernel_triad, triad_loop, {kLength, 1}, {256, 1}, kLength, 101, 1, triad_at},
    {"stencil", &tgt_kernel_stencil, stencil_loop, {1024, 1024}, {64, 4}, 1024, 101, 4, stencil_at},
    {"tiled_matmul", &tgt_kernel_tiled_matmul, NULL, {512, 512}, {16, 16}, 512, 101, 1, product_at},
    {"tree_sum", &tgt_kernel_tree_sum, NULL, {kLength, 1}, {256, 1}, kLength, 101, 1, sum_at},
};

static int ascending(const void *x, const void *y) {
  return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static double median_ns(const Case *work, void (*launch)(const Case *, void *), void *context) {
  double samples[kMostSamples];
  launch(work, context);
  const double deadline = now_ns() + 1e9;
  int count = 0;
  expect(work->samples > 0 && work->samples <= kMostSamples, "the samples fit");
  while (count < work->samples && (count < kLeastSamples || now_ns() < deadline)) {
    const double start = now_ns();
    for (int i = 0; i < work->launches_per_sample; ++i)
      launch(work, context);
    samples[count++] = (now_ns() - start) / work->launches_per_sample;
  }
  qsort(samples, count, sizeof *samples, ascending);
  return samples[count / 2];
}

static void run_loop(const Case *work, void *unused) {
  (void)unused;
  work->loop(work->n);
}

typedef struct Launch {
  tgt_grid grid;
  tgt_arg args[kBuffers + 1];
} Launch;

static void check(tgt_status status) {
  if (status != TGT_SUCCESS)
    expect(0, tgt_error_message());
}

static void launch_on_libtarget(const Case *work, void *context) {
  const Launch *launch = context;
  check(
      tgt_launch(tgt_blocking_stream(0), work->kernel, &launch->grid, launch->args, kBuffers + 1));
}

static double time_libtarget(const Case *work) {
  const tgt_dim3 size = {work->group[0], work->group[1], 1};
  const tgt_dim3 groups = {work->items[0] / size.x, work->items[1] / size.y, 1};
  Launch launch = {tgt_grid_3d(groups, size), {[kBuffers] = TGT_VALUE_ARG(work->n)}};
  for (int i = 0; i < kBuffers; ++i) {
    launch.args[i].size = sizeof out;
    check(tgt_alloc(0, TGT_MEMORY_DEVICE, sizeof out, &launch.args[i].data));
    check(tgt_copy_to_device(tgt_blocking_stream(0), launch.args[i].data, buffers[i], sizeof out));
  }
  const double took = median_ns(work, launch_on_libtarget, &launch);
  check(tgt_copy_to_host(tgt_blocking_stream(0), out, launch.args[0].data, sizeof out));
  return took;
}

typedef struct Pocl {
  cl_command_queue queue;
  cl_kernel kernel;
} Pocl;

static void launch_on_pocl(const Case *work, void *context) {
  const Pocl *pocl = context;
  clEnqueueNDRangeKernel(pocl->queue, pocl->kernel, 2, NULL, work->items, work->group, 0, NULL,
                         NULL);
  clFinish(pocl->queue);
}

static cl_device_id find_pocl(void) {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(8, platforms, &count);
  for (cl_uint i = 0; i < count && i < 8; ++i) {
    char name[256] = "";
    clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (strcmp(name, "Portable Computing Language") == 0)
      clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
  }
  expect(device != NULL, "PoCL has a CPU device");
  return device;
}

static double time_pocl(const Case *work, const char *path) {
  size_t length = 0;
  char *source = read_file(path, &length);
  cl_device_id device = find_pocl();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, NULL);
  free(source);
  expect(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS, "PoCL builds kernels");
  Pocl pocl = {clCreateCommandQueue(context, device, 0, NULL),
               clCreateKernel(program, work->kernel->name, NULL)};
  cl_mem memory[kBuffers];
  for (int i = 0; i < kBuffers; ++i) {
    memory[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, buffers[i], NULL);
    clSetKernelArg(pocl.kernel, i, sizeof(cl_mem), (const void *)&memory[i]);
  }
  clSetKernelArg(pocl.kernel, kBuffers, sizeof work->n, &work->n);
  const double took = median_ns(work, launch_on_pocl, &pocl);
  clEnqueueReadBuffer(pocl.queue, memory[0], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL);
  return took;
}

int main(int argc, char **argv) {
  // libtarget asks for huge pages, so the OpenMP loops get them too.
  for (int i = 0; i < kBuffers; ++i)
    madvise(buffers[i], sizeof out, MADV_HUGEPAGE);
  for (int i = 0; i < kLength; ++i)
    a[i] = (float)(i % 7), b[i] = (float)(i % 11);
  for (const Case *work = cases; argc == 3 && work != cases + sizeof cases / sizeof *cases;
       ++work) {
    if (strcmp(argv[1], work->name) != 0)
      continue;
    const double took = strcmp(argv[2], "libtarget") == 0 ? time_libtarget(work)
                        : strcmp(argv[2], "OpenMP") == 0  ? median_ns(work, run_loop, NULL)
                                                          : time_pocl(work, argv[2]);
    for (int i = 0; work->expected && i < kLength; ++i)
      expect(out[i] == work->expected(i, work->n), work->name);
    printf("%.1f\n", took);
    return 0;
  }
  return 2;
}

// The shared tests' calls on HIP, and what is HIP's alone.
#include "gpu.h"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpu {
namespace {

template <class T> T as(void *handle) { return static_cast<T>(handle); }
template <class T> T *into(void **place) { return reinterpret_cast<T *>(place); }

int major_version() {
  int version = 0;
  REQUIRE(hipRuntimeGetVersion(&version) == hipSuccess);
  return version / 10'000'000;
}

} // namespace

// The devices are gfx90a:xnack-, gfx1100 and gfx90a:xnack+.
constexpr Variant kAllVariants[] = {
    {"gfx90a.O2", 0, 64}, {"gfx90a.O0", 0, 64}, {"gfx1100.O2", 1, 32}};
constexpr std::span<const Variant> kVariants = kAllVariants;
const char *const kMathsImage = "gfx90a.maths";
const char *const kImageWithoutIr = "gfx90a.bare";
const char *const kAllocateCall = "hipMalloc";
const bool kStagesSmallSources = false;

int enter(int device) { return hipSetDevice(device); }
int reset(int device) {
  return enter(device) == kSuccess ? hipDeviceReset() : hipErrorInvalidDevice;
}
int enable_peer(int peer) { return hipDeviceEnablePeerAccess(peer, 0); }
int load(void **module, const void *image) {
  return hipModuleLoadData(into<hipModule_t>(module), image);
}
int unload(void *module) { return hipModuleUnload(as<hipModule_t>(module)); }
int get_function(void **function, void *module, const char *name) {
  return hipModuleGetFunction(into<hipFunction_t>(function), as<hipModule_t>(module), name);
}
int get_variable(void **address, size_t *size, void *module, const char *name) {
  return hipModuleGetGlobal(address, size, as<hipModule_t>(module), name);
}
int get_static_shared_bytes(int *bytes, void *function) {
  return hipFuncGetAttribute(bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                             as<hipFunction_t>(function));
}
int launch(void *function, const Shape &shape, void *stream, void **arguments) {
  return hipModuleLaunchKernel(as<hipFunction_t>(function), shape.groups[0], shape.groups[1],
                               shape.groups[2], shape.group[0], shape.group[1], shape.group[2],
                               shape.shared_bytes, as<hipStream_t>(stream), arguments, nullptr);
}
int launch_packed(void *function, void *buffer, size_t size) {
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  return hipModuleLaunchKernel(as<hipFunction_t>(function), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr,
                               extra);
}
int allocate(void **address, size_t size) { return hipMalloc(address, size); }
int allocate_pinned(void **address, size_t size) { return hipHostMalloc(address, size, 0); }
int allocate_managed(void **address, size_t size) { return hipMallocManaged(address, size); }
int deallocate(void *address) { return hipFree(address); }
int pin(void *address, size_t size) { return hipHostRegister(address, size, 0); }
int unpin(void *address) { return hipHostUnregister(address); }
int copy(void *to, const void *from, size_t size, void *stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDefault, as<hipStream_t>(stream));
}
int copy_box(void *to, const void *from, size_t x, size_t y, size_t z) {
  const hipMemcpy3DParms box{nullptr,
                             {x, y, z},
                             {const_cast<void *>(from), 4, 4, 4},
                             nullptr,
                             {},
                             {to, 2, 2, 2},
                             {2, 2, 2},
                             hipMemcpyHostToDevice};
  return hipMemcpy3DAsync(&box, nullptr);
}
int fill(void *address, unsigned word, size_t count, void *stream) {
  return hipMemsetD32Async(address, static_cast<int>(word), count, as<hipStream_t>(stream));
}
int create_stream(void **stream, bool is_blocking) {
  return hipStreamCreateWithFlags(into<hipStream_t>(stream),
                                  is_blocking ? 0 : hipStreamNonBlocking);
}
int destroy_stream(void *stream) { return hipStreamDestroy(as<hipStream_t>(stream)); }
int synchronize(void *stream) { return hipStreamSynchronize(as<hipStream_t>(stream)); }
int synchronize_device() { return hipDeviceSynchronize(); }
int query(void *stream) { return hipStreamQuery(as<hipStream_t>(stream)); }
int create_event(void **event, bool has_timing) {
  return hipEventCreateWithFlags(into<hipEvent_t>(event), has_timing ? 0 : hipEventDisableTiming);
}
int record(void *event, void *stream) {
  return hipEventRecord(as<hipEvent_t>(event), as<hipStream_t>(stream));
}
int wait_for(void *stream, void *event) {
  return hipStreamWaitEvent(as<hipStream_t>(stream), as<hipEvent_t>(event), 0);
}
int synchronize_event(void *event) { return hipEventSynchronize(as<hipEvent_t>(event)); }
int elapsed(float *milliseconds, void *start, void *end) {
  return hipEventElapsedTime(milliseconds, as<hipEvent_t>(start), as<hipEvent_t>(end));
}
int enqueue_host_function(void *stream, void (**function)()) {
  const auto callback = [](hipStream_t, hipError_t, void *data) {
    (*static_cast<void (**)()>(data))();
  };
  return hipStreamAddCallback(as<hipStream_t>(stream), callback, static_cast<void *>(function), 0);
}

TEST_CASE_FIXTURE(Fixture, "each version has its own ABI" * doctest::test_suite("driver")) {
  hipDeviceProp_t properties;
  REQUIRE(hipGetDeviceProperties(&properties, 1) == hipSuccess);
  CHECK(std::string(properties.gcnArchName) == "gfx1100");
  CHECK(properties.warpSize == 32);

  const auto get_newer = reinterpret_cast<int (*)(void *, int)>(
      dlvsym(RTLD_DEFAULT, "hipGetDevicePropertiesR0600", "hip_6.0"));
  CHECK((get_newer != nullptr) == (major_version() >= 6));
  CHECK((dlsym(RTLD_DEFAULT, "hipLaunchHostFunc") != nullptr) == (major_version() >= 6));
  if (get_newer != nullptr) {
    alignas(8) int newer[1472 / 4];
    REQUIRE(get_newer(newer, 1) == kSuccess);
    CHECK(std::string(reinterpret_cast<char *>(newer) + 1160) == "gfx1100");
    CHECK(newer[308 / 4] == 32);
  }

  hipPointerAttribute_t attributes;
  REQUIRE(hipPointerGetAttributes(&attributes, on_device(1)) == hipSuccess);
  CHECK(attributes.memoryType == (major_version() == 5 ? 1 : 2));
}

TEST_CASE_FIXTURE(Fixture, "a code object must suit the device" * doctest::test_suite("kernels")) {
  CHECK(load(&module, "not an image") == kInvalidImage);
  CHECK(load(&module, read_image("gfx1100.O2").c_str()) == kNoBinaryForGpu);
  CHECK(load(&module, read_image("gfx90a.xnack").c_str()) == kNoBinaryForGpu);
  std::string newer = read_image("gfx90a.O2");
  newer[EI_ABIVERSION] = 4;
  CHECK(load(&module, newer.c_str()) == (major_version() == 5 ? kInvalidImage : kSuccess));

  use({"gfx90a.xnack", 2});
  int pageable = 0;
  CHECK(run("store", {}, &pageable, 9) == kSuccess);
  CHECK(pageable == 9);
}

TEST_CASE_FIXTURE(Fixture, "a dynamic stack has 1 KiB" * doctest::test_suite("kernels")) {
  use(kVariants[0]);
  int *value = on_device(1);
  CHECK(run("recurse", {}, value, 20) == kSuccess);
  CHECK(run("recurse", {}, value, 100) == kIllegalAddress);
  control().clear_faults();
}

TEST_CASE_FIXTURE(Fixture, "HIP runs constructors as it loads" * doctest::test_suite("kernels")) {
  use(kVariants[0]);
  void *address = nullptr;
  size_t size = 0;
  REQUIRE(get_variable(&address, &size, module, "constructed") == kSuccess);
  CHECK(read(static_cast<int *>(address)) == 12);
}

// A child can use the driver only if its parent has not, so these have a process of their own.
TEST_SUITE_BEGIN("habits" * doctest::skip());

namespace {

bool aborts(int (*body)()) {
  const int status = run_in_child(body);
  REQUIRE((status == 0 || WIFSIGNALED(status)));
  return status != 0 && WTERMSIG(status) == SIGABRT;
}

int on_another_thread(void *(*body)(void *)) {
  pthread_t thread{};
  return pthread_create(&thread, nullptr, body, nullptr) + pthread_join(thread, nullptr);
}

} // namespace

TEST_CASE("the exit handler crashes under another thread's call") {
  CHECK(aborts([] {
    enter(0);
    const auto exit_elsewhere = [](void *) {
      on_another_thread([](void *) -> void * { std::exit(0); });
    };
    control().before_next("hipDeviceSynchronize", exit_elsewhere, nullptr);
    return synchronize_device();
  }));
}

TEST_CASE("HIP 6 crashes in the exit of a thread that has called it, but did not load it") {
  CHECK(aborts([] { return on_another_thread([](void *) -> void * { std::exit(enter(0)); }); }) ==
        (run_in_child([] { return major_version() - 6; }) == 0));
  CHECK(!aborts([] {
    enter(0);
    return on_another_thread([](void *) -> void * { std::exit(0); });
  }));
}

TEST_CASE("a fault aborts before HIP 7") {
  CHECK(aborts([] {
          Fixture gpu;
          gpu.use(kVariants[0]);
          _exit(gpu.run("trap", {}) - kLaunchFailed);
          return 0;
        }) == (run_in_child([] { return major_version() - 7; }) != 0));
}

TEST_CASE("a device's first stream reseeds rand") {
  CHECK(run_in_child([] {
          srandom(0);
          const long first = random();
          srandom(0);
          void *stream = nullptr;
          return create_stream(&stream, false) + (random() == first ? 1 : 0);
        }) == 0);
}

TEST_SUITE_END();

} // namespace gpu

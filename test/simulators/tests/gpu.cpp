#include "gpu.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpu {
namespace {

constexpr int kDeviceCount = 3;

__attribute__((constructor)) void choose_devices() {
  setenv("GPUSIM_CUDA_DEVICES", "sm_80,sm_90,sm_75", 1);
  setenv("GPUSIM_AMD_DEVICES", "gfx90a:xnack-,gfx1100,gfx90a:xnack+", 1);
}

} // namespace

const GpusimControl &control() {
  const auto get = reinterpret_cast<gpusim_get_control_fn>(dlsym(RTLD_DEFAULT, GPUSIM_GET_CONTROL));
  REQUIRE_MESSAGE((get != nullptr), "the driver is not the simulated one");
  return *get();
}

std::string read_image(const std::string &file) {
  std::string bytes;
  if (std::FILE *stream = std::fopen((GPUSIM_IMAGES "/" + file).c_str(), "rb")) {
    char block[4096];
    while (const size_t size = std::fread(block, 1, sizeof block, stream))
      bytes.append(block, size);
    std::fclose(stream);
  }
  return bytes;
}

int run_in_child(int (*body)()) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGSEGV, SIG_DFL);
    signal(SIGABRT, SIG_DFL);
    _exit(body());
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

Fixture::Fixture() {
  REQUIRE(enter(0) == kSuccess);
  control().reset_calls();
}

Fixture::~Fixture() {
  control().sabotage(0);
  control().seed(1);
  control().set_memory(uint64_t{1} << 32);
  for (int device = 0; device < kDeviceCount; ++device)
    reset(device);
}

void Fixture::use(const Variant &variant) {
  REQUIRE(enter(variant.device) == kSuccess);
  REQUIRE(load(&module, read_image(variant.file).c_str()) == kSuccess);
}

void *Fixture::function(const char *name) const {
  void *found = nullptr;
  REQUIRE(get_function(&found, module, name) == kSuccess);
  return found;
}

void *Fixture::stream(bool is_blocking) {
  void *made = nullptr;
  REQUIRE(create_stream(&made, is_blocking) == kSuccess);
  return made;
}

void *Fixture::event(bool has_timing) {
  void *made = nullptr;
  REQUIRE(create_event(&made, has_timing) == kSuccess);
  return made;
}

int *Fixture::on_device(size_t count) {
  void *address = nullptr;
  REQUIRE(allocate(&address, count * sizeof(int)) == kSuccess);
  return static_cast<int *>(address);
}

int Fixture::read(const int *address) {
  int value = 0;
  REQUIRE(copy(&value, address, sizeof value) == kSuccess);
  return value;
}

} // namespace gpu

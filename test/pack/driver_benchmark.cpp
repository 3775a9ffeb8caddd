// Launch latency and copy bandwidth, through libtarget and through the bare driver API.
//
//   driver_benchmark cuda|amd IMAGE_FOLDER [--brief]
#include <libtarget/runtime.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

TGT_DECLARE_KERNEL(empty);

namespace {

using Work = std::function<void()>;

/// The few calls that are compared, on a stream of their own. CUDA and HIP give them one shape.
class BareDriver {
public:
  BareDriver(int device, const std::string &image_folder) : stream_(device) {
    tgt::check(tgt_stream_get_native(stream_.get(), &native_));
    const bool is_cuda = native_.api == TGT_NATIVE_CUDA;
    for (const char *name :
         is_cuda ? std::vector{"libcuda.so.1"}
                 : std::vector{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"})
      library_ = library_ ? library_ : dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    find(launch_, is_cuda ? "cuLaunchKernel" : "hipModuleLaunchKernel");
    find(wait_, is_cuda ? "cuStreamSynchronize" : "hipStreamSynchronize");
    find(upload_, is_cuda ? "cuMemcpyHtoDAsync_v2" : "hipMemcpyHtoDAsync");
    find(download_, is_cuda ? "cuMemcpyDtoHAsync_v2" : "hipMemcpyDtoHAsync");

    // The driver compiles the oldest PTX for any device.
    const std::string target = is_cuda ? "sm_75" : tgt::device_properties(device).architecture;
    const std::string path = image_folder + "/empty." + target.substr(0, target.find(':'));
    std::ifstream file(path, std::ios::binary);
    if (!file)
      throw std::runtime_error("cannot read " + path);
    image_.assign(std::istreambuf_iterator<char>(file), {});
    int (*load)(void **, const void *) = nullptr;
    int (*get_function)(void **, void *, const char *) = nullptr;
    find(load, is_cuda ? "cuModuleLoadData" : "hipModuleLoadData");
    find(get_function, is_cuda ? "cuModuleGetFunction" : "hipModuleGetFunction");
    void *module = nullptr;
    check(load(&module, image_.c_str()));
    check(get_function(&function_, module, "empty"));
  }

  void launch(void *data, int32_t count) const {
    std::array<void *, 2> parameters = {static_cast<void *>(&data), &count};
    check(launch_(function_, 1, 1, 1, 1, 1, 1, 0, native_.stream, parameters.data(), nullptr));
  }
  void wait() const { check(wait_(native_.stream)); }
  void copy(bool is_upload, void *to, const void *from, size_t bytes) const {
    check((is_upload ? upload_ : download_)(to, from, bytes, native_.stream));
  }

private:
  template <typename Function> void find(Function *&function, const char *name) const {
    function = reinterpret_cast<Function *>(library_ ? dlsym(library_, name) : nullptr);
    if (!function)
      throw std::runtime_error(std::string("the driver lacks ") + name);
  }
  static void check(int code) {
    if (code != 0)
      throw std::runtime_error("a driver call failed with error " + std::to_string(code));
  }

  tgt::ComputeStream stream_;
  tgt_native_handles native_{.size = sizeof(tgt_native_handles)};
  void *library_ = nullptr;
  std::string image_;
  void *function_ = nullptr;
  int (*launch_)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                 void *, void **, void **) = nullptr;
  int (*wait_)(void *) = nullptr;
  int (*upload_)(void *, const void *, size_t, void *) = nullptr;
  int (*download_)(void *, const void *, size_t, void *) = nullptr;
};

class Benchmark {
public:
  Benchmark(int device, const std::string &image_folder, bool is_brief)
      : device_(device), rounds_(is_brief ? 1 : 15), batch_(is_brief ? 10 : 500),
        bytes_(size_t{is_brief ? 1U : 64U} << 20U), bare_(device, image_folder), stream_(device),
        memory_(device, bytes_) {}

  void compare_launches() const {
    const tgt_grid grid = tgt_grid_1d(1, 1);
    const auto ours = [&] { stream_.launch(tgt_kernel_empty, grid, memory_, 1); };
    const auto bare = [&] { bare_.launch(memory_.data(), 1); };
    const auto ours_and_wait = [&] {
      tgt::blocking_stream(device_).launch(tgt_kernel_empty, grid, memory_, 1);
    };
    const auto bare_and_wait = [&] {
      bare();
      bare_.wait();
    };
    print("launch, queued", measure(batch_, ours, bare), 0);
    print("launch and wait", measure(batch_, ours_and_wait, bare_and_wait), 0);
  }

  void compare_copies() const {
    const tgt::Buffer<char> pinned(device_, bytes_, TGT_MEMORY_PINNED);
    std::vector<char> pageable(bytes_, 1);
    for (const bool is_upload : {true, false}) {
      const std::string name = is_upload ? "upload " : "download ";
      const std::string size = std::to_string(bytes_ >> 20U) + " MiB, ";
      print(name + "8 bytes and wait", measure_copy(batch_, is_upload, pageable.data(), 8), 0);
      print(name + size + "pageable", measure_copy(1, is_upload, pageable.data(), bytes_), bytes_);
      print(name + size + "pinned", measure_copy(1, is_upload, pinned.data(), bytes_), bytes_);
    }
  }

private:
  /// The median seconds of each, with turns taken so that both meet the same clocks.
  std::array<double, 2> measure(int count, const Work &ours, const Work &bare) const {
    std::array<std::vector<double>, 2> seconds;
    for (int round = -1; round < rounds_; ++round) {
      for (const size_t side : {0, 1}) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < count; ++i)
          (side == 0 ? ours : bare)();
        side == 0 ? stream_.wait() : bare_.wait();
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        if (round >= 0)
          seconds[side].push_back(taken.count() / count);
      }
    }
    for (std::vector<double> &times : seconds)
      std::ranges::sort(times);
    return {seconds[0][rounds_ / 2], seconds[1][rounds_ / 2]};
  }

  std::array<double, 2> measure_copy(int count, bool is_upload, char *host, size_t bytes) const {
    char *to = is_upload ? memory_.data() : host;
    const char *from = is_upload ? host : memory_.data();
    const auto ours = [&] {
      const auto copy = is_upload ? tgt_copy_to_device : tgt_copy_to_host;
      tgt::check(copy(tgt_blocking_stream(device_), to, from, bytes));
    };
    return measure(count, ours, [&] {
      bare_.copy(is_upload, to, from, bytes);
      bare_.wait();
    });
  }

  /// As a bandwidth if `bytes` is not 0.
  static void print(const std::string &name, std::array<double, 2> seconds, size_t bytes) {
    std::printf("  %-28s", name.c_str());
    for (const double each : seconds)
      std::printf("%10.2f %-4s", bytes != 0 ? static_cast<double>(bytes) / each / 1e9 : each * 1e6,
                  bytes != 0 ? "GB/s" : "us");
    std::printf("%12.2f\n", seconds[0] / seconds[1]);
  }

  int device_;
  int rounds_;
  int batch_;
  size_t bytes_;
  BareDriver bare_;
  tgt::ComputeStream stream_;
  tgt::Buffer<char> memory_;
};

int first_device_of(std::string_view plugin) {
  for (int device = 0; device < tgt_device_count(); ++device) {
    if (tgt::device_properties(device).plugin == plugin)
      return device;
  }
  throw std::runtime_error("that plugin has no device; see 'tgt info'");
}

} // namespace

int main(int count, char **arguments) try {
  if (count < 3 || (count > 3 && std::string_view(arguments[3]) != "--brief"))
    throw std::runtime_error("usage: driver_benchmark cuda|amd IMAGE_FOLDER [--brief]");
  const int device = first_device_of(arguments[1]);
  const Benchmark benchmark(device, arguments[2], count > 3);
  std::printf("%s\n  %-28s%15s%15s%12s\n", tgt::device_properties(device).name, "", "libtarget",
              "bare driver", "time ratio");
  benchmark.compare_launches();
  benchmark.compare_copies();
  return EXIT_SUCCESS;
} catch (const std::exception &error) {
  std::fprintf(stderr, "driver_benchmark: %s\n", error.what());
  return EXIT_FAILURE;
}

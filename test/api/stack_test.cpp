// Kernels whose frames are larger than the stack of the thread that runs them.
#include "hand_built_module.h"
#include "manual_runner.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

using namespace libtarget::test;

namespace {

constexpr size_t kPage = 4096;
constexpr size_t kLocalBytes = size_t{2} << 20U;

/// Runs `work` on a small stack, and checks the data that lies just below its guard page.
void on_small_stack(std::function<void()> work) {
  constexpr size_t kDataBytes = size_t{4} << 20U;
#if __has_feature(thread_sanitizer)
  constexpr size_t kStackBytes = size_t{1} << 20U; // It keeps its own state there.
#else
  constexpr size_t kStackBytes = size_t{128} << 10U;
#endif
  constexpr size_t kAllBytes = kDataBytes + kPage + kStackBytes;
  auto *data = static_cast<char *>(
      mmap(nullptr, kAllBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(data + kDataBytes, kPage, PROT_NONE) == 0);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, data + kDataBytes + kPage, kStackBytes);
  const auto run = [](void *function) -> void * {
    (*static_cast<std::function<void()> *>(function))();
    return nullptr;
  };
  pthread_t thread = 0;
  REQUIRE(pthread_create(&thread, &attributes, run, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK(std::memcmp(data, std::vector<char>(kDataBytes).data(), kDataBytes) == 0);
  munmap(data, kAllBytes);
}

/// Adds 7 to its group's element, by way of the far end of a large local array.
int32_t add_through_local(const tgt_call_frame *frame) {
  volatile char local[kLocalBytes];
  local[0] = 7;
  static_cast<int *>(frame->args[0].data)[frame->group_id.x] += local[0];
  return 0;
}

struct LargeFrame {
  LargeFrame() {
    const tgt_parameter buffer{TGT_PARAMETER_BUFFER, 4, 4, "sums"};
    const tgt_kernel signature{TGT_HANDLE_VERSION, 1, &buffer, "add_through_local"};
    tgt::check(
        tgt_kernel_wrap(0, reinterpret_cast<void *>(add_through_local), &signature, &kernel));
  }
  ~LargeFrame() { tgt_kernel_release(kernel); }

  const tgt_kernel *kernel = nullptr;
  tgt::Buffer<int> sums = zeroed<int>(4);
};

} // namespace

TEST_CASE_FIXTURE(LargeFrame, "a thread with a small stack launches large frames") {
  const tgt::ComputeStream stream(0);
  on_small_stack([&] {
    for (const tgt::StreamRef where : {tgt::blocking_stream(0), tgt::StreamRef(stream.get())}) {
      for (const uint32_t groups : {1, 4}) {
        where.launch(*kernel, tgt_grid_1d(groups, 1), sums);
        where.wait();
      }
    }
  });
  CHECK(read_back(sums) == std::vector{28, 14, 14, 14});
}

TEST_CASE_FIXTURE(LargeFrame, "an application's runner may have small stacks") {
  ManualRunner runner(2);
  const tgt::ComputeStream stream(0);
  stream.launch(*kernel, tgt_grid_1d(4, 1), sums);
  on_small_stack([&] { runner.run_tasks(); });
  CHECK(read_back(sums) == std::vector(4, 7));
}

TEST_CASE_FIXTURE(WithKernels, "dynamic shared memory may be larger than the thread's stack") {
  const auto seen = zeroed<Sighting>(3);
  tgt_grid grid = tgt_grid_1d(3, 1);
  grid.shared_bytes = tgt::device_properties(0).max_shared_bytes;
  on_small_stack([&] { blocking.launch(record, grid, seen); });
  CHECK(std::ranges::count(read_back(seen), 1, &Sighting::calls) == 3);
}

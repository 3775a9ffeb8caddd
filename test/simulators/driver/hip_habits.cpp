#include "driver/hip_habits.h"

#include "driver/driver.h"

#include <cstdlib>
#include <pthread.h>
#include <string_view>
#include <unistd.h>

namespace gpusim::hip_habits {
namespace {

const pthread_t loader = pthread_self();
// The driver's lock guards this.
int calls_inside = 0;
thread_local int own_calls_inside = 0;
thread_local bool has_called = false;

int major_version() { return kVendor.version / 10'000'000; }

[[noreturn]] void crash(const char *reason) {
  report(std::string("HIP is aborting with error: ") + reason);
  std::abort();
}

} // namespace

Call::Call() {
  ++calls_inside;
  ++own_calls_inside;
  has_called = true;
}

Call::~Call() {
  --calls_inside;
  --own_calls_inside;
}

void in_exit_handler() {
  if (!kVendor.is_amd)
    return;
  if (calls_inside != own_calls_inside)
    crash("its exit handler ran under another thread's call");
  if (major_version() == 6 && has_called && pthread_equal(pthread_self(), loader) == 0)
    crash("its exit handler ran on a thread that has called it, and did not load it");
}

void after_fault() {
  const char *skip = std::getenv("HIP_SKIP_ABORT_ON_GPU_ERROR");
  if (kVendor.is_amd && major_version() < 7 && (skip == nullptr || std::string_view(skip) != "1"))
    crash("a kernel has faulted");
}

void at_first_stream_of_device() {
  if (kVendor.is_amd)
    srandom(getpid());
}

} // namespace gpusim::hip_habits

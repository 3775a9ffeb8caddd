#include "support/kernel_exit.h"

#include "support/log.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace libtarget {
namespace {

constinit std::atomic<bool> has_kernel_exited = false;
constinit std::atomic<int> kernel_exit_status = 0;
constinit std::atomic<bool> are_kernels_released = false;
constinit thread_local bool is_kernel_exit_thread = false;
constinit thread_local bool has_released_kernel = false;

void *run_exit_handlers(void *) {
  is_kernel_exit_thread = true;
  std::exit(kernel_exit_status);
}

void *watch_exit_handlers(void *) {
  std::this_thread::sleep_for(kExitPatience);
  give_up_exit(kernel_exit_status, "a kernel has called 'exit', and an exit handler may be waiting "
                                   "for that kernel");
}

bool start(void *(*run)(void *)) {
  pthread_t thread{};
  return pthread_create(&thread, nullptr, run, nullptr) == 0;
}

} // namespace

void give_up_exit(int status, std::string_view reason) {
  log_line("warning", fmt::format("the remaining exit handlers are skipped after {} seconds: {}.",
                                  kExitPatience.count(), reason));
  std::fflush(nullptr);
  _exit(status);
}

void exit_for_kernel(int status) {
  // If they are released already, the process is ending for another reason.
  if (!are_kernels_released && !has_kernel_exited.exchange(true)) {
    kernel_exit_status = status;
    if (!start(watch_exit_handlers) || !start(run_exit_handlers))
      run_exit_handlers(nullptr);
  }
  are_kernels_released.wait(false);
  has_released_kernel = true;
}

void release_exiting_kernels() {
  are_kernels_released = true;
  are_kernels_released.notify_all();
}

bool has_released_a_kernel() { return has_released_kernel; }

bool is_exiting_for_kernel() { return has_kernel_exited; }

bool runs_kernel_exit() { return is_kernel_exit_thread; }

void cut_kernel_exit_short() {
  std::fflush(nullptr);
  _exit(kernel_exit_status);
}

} // namespace libtarget

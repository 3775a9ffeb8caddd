// What the real HIP does to its process, as seen on AMD's emulator. On CUDA these do nothing.
#pragma once

namespace gpusim::hip_habits {

/// Lasts as long as a call is inside the driver.
struct Call {
  Call();
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();
};

/// HIP frees what other threads' calls are using. HIP 6 also frees twice its record of the exiting
/// thread, unless that one loaded it.
void in_exit_handler();

/// HIP 5 and 6 abort, unless HIP_SKIP_ABORT_ON_GPU_ERROR is 1.
void after_fault();

/// HIP compiles its own kernels then, and LLVM names their files by `rand`.
void at_first_stream_of_device();

} // namespace gpusim::hip_habits

// What the host has told the image about its device.
#include "gpu.h"
#include "host_interface.h"

namespace libtarget::gpu {

extern "C" {
// HIP runs constructors before the host can write this.
TGT_EXPORTED host_interface::DeviceEnvironment __omp_rtl_device_environment{
    .clock_hertz = kUsualTicksPerSecond};
}

uint64_t ticks_per_second() { return __omp_rtl_device_environment.clock_hertz; }

TGT_ENTRY int32_t omp_is_initial_device() { return 0; }
TGT_ENTRY uint32_t omp_get_device_num() { return __omp_rtl_device_environment.device_number; }
TGT_ENTRY uint32_t omp_get_num_devices() { return __omp_rtl_device_environment.device_count; }
TGT_ENTRY uint32_t omp_get_initial_device() { return omp_get_num_devices(); }

/// Gives the device's version of an `indirect` function. Any other pointer stays as it is.
TGT_ENTRY void *__llvm_omp_indirect_call_lookup(void *function) {
  const auto address = reinterpret_cast<uintptr_t>(function);
  const auto *pairs = __omp_rtl_device_environment.indirect_calls;
  for (uint64_t count = __omp_rtl_device_environment.indirect_call_count; count != 0;) {
    const uint64_t middle = count / 2;
    if (pairs[middle][0] == address)
      return reinterpret_cast<void *>(pairs[middle][1]);
    if (pairs[middle][0] > address) {
      count = middle;
    } else {
      pairs += middle + 1;
      count -= middle + 1;
    }
  }
  return function;
}

} // namespace libtarget::gpu

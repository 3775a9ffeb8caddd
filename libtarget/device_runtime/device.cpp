// What the host has told the image about its device.
#include "gpu.h"
#include "host_interface.h"

namespace libtarget::gpu {

extern "C" {
TGT_EXPORTED host_interface::DeviceEnvironment __omp_rtl_device_environment;
#ifdef __AMDGPU__
/// The plugin writes this where HIP can be asked. The environment's rate is from a table.
TGT_EXPORTED uint64_t __tgt_clock_hertz;
#endif
}

uint64_t ticks_per_second() {
#ifdef __AMDGPU__
  if (__tgt_clock_hertz != 0)
    return __tgt_clock_hertz;
#endif
  return __omp_rtl_device_environment.clock_hertz;
}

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
  // If LLVM 22's OpenMP optimiser could tell one of a call's targets, it would make a direct call
  // without a place in the source, which fails the link under -g.
  return opaque(function);
}

} // namespace libtarget::gpu

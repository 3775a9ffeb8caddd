// How a kernel stops on AMD. For a message, NVIDIA's driver has `__assertfail`.
#include "host_call.h"

namespace libtarget::gpu {

[[gnu::noinline]] void fail(const char *message, const char *file, uint32_t line,
                            const char *function) {
  // The message must be out before the trap, at which HIP 5 and 6 abort.
  if (is_first_of(active_lanes())) {
    HostCall call(Service::kFailure);
    call.put_string(file ? file : "");
    call.put(line);
    call.put_string(function ? function : "");
    call.put(block_id());
    call.put(thread_id());
    call.put_string(message ? message : "");
  }
  reconverge();
  __builtin_trap();
}

/// The compiler plugin has the other waves look at this: see lowering/exit_checks.cpp.
extern "C" {
uint32_t __tgt_has_exited = 0;
}

/// A trap would make HIP abort, so `exit` ends a kernel wave by wave.
[[gnu::noinline]] void end_kernel() {
  store<kDevice>(static_cast<volatile uint32_t *>(&__tgt_has_exited), 1U);
  fence_device();
  __builtin_amdgcn_endpgm();
}

} // namespace libtarget::gpu

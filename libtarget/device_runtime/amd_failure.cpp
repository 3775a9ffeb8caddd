// How a kernel stops with a message on AMD. NVIDIA's driver has `__assertfail` for that.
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

} // namespace libtarget::gpu

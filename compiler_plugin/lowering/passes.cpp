#include "passes.h"

#include "gpu_passes.h"

namespace libtarget::compiler_plugin {

void lower_for_gpu(Module &module) {
  if (!is_from_flang(module))
    start_missing_teams(module);
}

void finish_for_gpu(Module &) {}

void finish_image(Module &module) {
  add_startup_kernels(module);
  if (module.getTargetTriple().isNVPTX()) {
    check_stacks(module);
    gpu_passes::lower_private_atomics(module);
    return;
  }
  let_lanes_wait(module);
  check_stacks(module);
  gpu_passes::bypass_scalar_cache(module, gpu_passes::Barriers::kAnywhere);
  gpu_passes::drop_hidden_arguments(module);
}

} // namespace libtarget::compiler_plugin

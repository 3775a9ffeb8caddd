#include "passes.h"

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
    lower_private_atomics(module);
    return;
  }
  let_lanes_wait(module);
  check_stacks(module);
  bypass_scalar_cache(module);
  drop_hidden_arguments(module);
}

} // namespace libtarget::compiler_plugin

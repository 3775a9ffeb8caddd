#include "passes.h"

namespace libtarget::compiler_plugin {

void lower_for_gpu(Module &module) {
  if (!is_from_flang(module))
    start_missing_teams(module);
}

void finish_for_gpu(Module &) {}

} // namespace libtarget::compiler_plugin

#include "passes.h"

namespace libtarget::compiler_plugin {

void mend_clang_gpu_code(Module &module) { share_copyprivate_variables(module); }

/// At the link, LLVM 22's OpenMP optimiser deletes a call that passes a global variable to a
/// function which is known to touch only what its arguments point at. Later passes find that out
/// again.
void forget_argument_effects(Module &module) {
  for (Function &function : module) {
    const MemoryEffects effects = function.getMemoryEffects();
    if (!function.isDeclaration() && effects.doesAccessArgPointees())
      function.setMemoryEffects(effects | MemoryEffects(effects.getModRef(IRMemLocation::ArgMem)));
  }
}

} // namespace libtarget::compiler_plugin

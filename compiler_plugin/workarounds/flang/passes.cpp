#include "passes.h"

#include "workarounds/clang_gpu/passes.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/Base64.h>

namespace libtarget::compiler_plugin {
namespace {

/// Flang 22 drops the whole construct from a device's code, so only the host's shows it.
void refuse_copyprivate(Module &module) {
  const auto is_it = [](const Function *callee) {
    return callee && callee->getName() == "__kmpc_copyprivate";
  };
  for (Function &region : module) {
    if (region.getName().starts_with("__omp_offloading_") && may_reach(region, is_it))
      return report(region, "flang 22 leaves a single construct with copyprivate out of a target "
                            "region; use a shared variable");
  }
}

} // namespace

void mend_flang_code(Module &module) {
  refuse_copyprivate(module);
  if (!is_for_openmp_on_gpu(module))
    return;
  share_serial_variables(module);
  expand_flang_loops(module);
  mend_flang_reductions(module);
  complete_flang_kernels(module);
  call_vendor_maths(module);
}

void smuggle_bitcode(Module &module) {
  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  StripDebugInfo(module);
  module.dropAllReferences();
  for (GlobalValue &value : make_early_inc_range(module.global_values())) {
    value.replaceAllUsesWith(PoisonValue::get(value.getType()));
    value.eraseFromParent();
  }
  module.setModuleInlineAsm("// libtarget bitcode " + encodeBase64(bitcode));
}

} // namespace libtarget::compiler_plugin

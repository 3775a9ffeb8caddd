// A plugin for clang 22 and flang 22, which does for a GPU's code what the device runtime cannot do
// from inside. It changes none of the host's code.
#include "passes.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/Base64.h>

namespace libtarget::compiler_plugin {
namespace {

bool is_for_openmp_on_gpu(const Module &module) {
  return module.getTargetTriple().isGPU() && module.getModuleFlag("openmp-device");
}

bool is_from_flang(const Module &module) {
  const NamedMDNode *producers = module.getNamedMetadata("llvm.ident");
  return producers && producers->getNumOperands() != 0 &&
         cast<MDString>(producers->getOperand(0)->getOperand(0))->getString().contains("flang");
}

/// A module may meet the plugin again, as with -save-temps, and flang loads it twice for AMD.
bool is_first_time(Module &module, StringRef step) {
  if (module.getModuleFlag(step))
    return false;
  module.addModuleFlag(Module::Max, step, 1);
  return true;
}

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

void mend(Module &module) {
  if (is_from_flang(module))
    refuse_copyprivate(module);
  if (!is_for_openmp_on_gpu(module) || !is_first_time(module, "libtarget.mended"))
    return;
  if (is_from_flang(module)) {
    share_serial_variables(module);
    expand_flang_loops(module);
    mend_flang_reductions(module);
    complete_flang_kernels(module);
    call_vendor_maths(module);
  } else {
    share_copyprivate_variables(module);
    start_missing_teams(module);
  }
}

/// At the link, LLVM 22's OpenMP optimiser deletes a call that passes a global variable to a
/// function which is known to touch only what its arguments point at. Later passes find that out
/// again.
void forget_argument_effects(Module &module) {
  if (!is_for_openmp_on_gpu(module))
    return;
  for (Function &function : module) {
    const MemoryEffects effects = function.getMemoryEffects();
    if (!function.isDeclaration() && effects.doesAccessArgPointees())
      function.setMemoryEffects(effects | MemoryEffects(effects.getModRef(IRMemLocation::ArgMem)));
  }
}

/// Leaves nothing of the module but its bitcode, in a comment for ptxas.sh.
void smuggle_bitcode(Module &module) {
  if (!module.getTargetTriple().isNVPTX() || !is_from_flang(module) ||
      !is_first_time(module, "libtarget.smuggled"))
    return;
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

template <void (*Change)(Module &)> struct Pass : PassInfoMixin<Pass<Change>> {
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name.
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    Change(module);
    return module.getTargetTriple().isGPU() ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

void add_passes(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager &passes, OptimizationLevel) { passes.addPass(Pass<mend>()); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(Pass<forget_argument_effects>());
        passes.addPass(Pass<smuggle_bitcode>());
      });
}

} // namespace
} // namespace libtarget::compiler_plugin

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "libtarget", "1", libtarget::compiler_plugin::add_passes};
}

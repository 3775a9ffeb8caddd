// A plugin for clang 22 and flang 22. `workarounds` fixes faults of those compilers, and can go
// when they do. `lowering` does what the device runtime cannot do from inside.
#include "amd_back_end.h"
#include "gpu_passes.h"
#include "lowering/passes.h"
#include "workarounds/clang/passes.h"
#include "workarounds/clang_gpu/long_double.h"
#include "workarounds/clang_gpu/passes.h"
#include "workarounds/flang/passes.h"

#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>
#include <llvm/Transforms/Scalar/TailRecursionElimination.h>

namespace libtarget::compiler_plugin {
namespace {

bool is_for_device(const Module &module) { return module.getModuleFlag("openmp-device"); }

/// A module may meet the plugin again, as with -save-temps, and flang loads it twice for AMD.
bool is_first_time(Module &module, StringRef step) {
  if (module.getModuleFlag(step))
    return false;
  module.addModuleFlag(Module::Max, step, 1);
  return true;
}

void before_optimizer(Module &module) {
  if (!is_first_time(module, "libtarget.fixed"))
    return;
  if (is_from_flang(module)) {
    fix_flang_code(module);
  } else if (is_for_openmp_on_gpu(module)) {
    fuse_combined_loops(module);
    fix_clang_gpu_code(module);
  } else {
    drop_simd_hints_of_teams(module);
  }
  if (!is_from_flang(module) && module.getModuleFlag("openmp") && !is_for_device(module)) {
    pass_exact_sections(module);
    make_mappers_recurse(module);
  }
  if (is_for_openmp_on_gpu(module)) {
    defer_spmdization(module);
    if (!is_from_flang(module))
      start_missing_teams(module);
  } else if (is_for_device(module)) {
    capture_forked_variables(module);
    keep_loop_bounds_private(module);
  }
  if (is_for_device(module))
    hide_recursive_results(module);
}

void after_optimizer(Module &module) {
  if (!is_for_device(module) || !is_first_time(module, "libtarget.finished"))
    return;
  if (!is_from_flang(module))
    translate_indirect_calls(module);
  if (!is_for_openmp_on_gpu(module))
    return;
  forget_argument_effects(module);
  if (!is_from_flang(module))
    call_maths_library(module);
  if (module.getTargetTriple().isNVPTX())
    call_wide_conversions(module);
  if (is_from_flang(module) && module.getTargetTriple().isNVPTX())
    embed_bitcode_in_ptx(module);
}

/// Runs first in the link of a GPU's image, where the whole program is in one module.
void start_image(Module &module) {
  // The linker's pipeline has the compiler's extension points too.
  is_first_time(module, "libtarget.fixed");
  is_first_time(module, "libtarget.finished");
  link_libdevice(module);
  widen_parameters(module);
  match_object_parameters(module);
  answer_type_queries(module);
  mark_waitless_kernels(module);
  unshare_variables(module);
  allow_spmdization(module);
  hide_recursive_results(module);
  add_region_entries(module);
  hide_fortran_library(module);
}

void after_openmp_optimizer(Module &module) {
  for_each(module, drop_stack_casts);
  finish_spmdization(module);
  request_threads(module);
}

/// Runs on a whole image, with the device runtime in it, after the link's optimiser.
void finish_image(Module &module) {
  if (module.getTargetTriple().isNVPTX())
    cut_variable_cycles(module);
  add_startup_kernels(module);
  drop_final_barriers(module);
  if (module.getTargetTriple().isNVPTX()) {
    check_stacks(module);
    gpu_passes::lower_private_atomics(module);
    name_driver_heap(module);
  } else {
    refuse_long_double(module);
    let_lanes_wait(module);
    check_for_exit(module);
    check_stacks(module);
    rejoin_dead_ends(module);
    gpu_passes::bypass_scalar_cache(module, gpu_passes::Barriers::kAnywhere);
    gpu_passes::drop_hidden_arguments(module);
  }
  shape_strided_counters(module);
  gpu_passes::define_host_connection(module);
}

template <void (*Change)(Module &)> struct Pass : PassInfoMixin<Pass<Change>> {
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name.
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    Change(module);
    return PreservedAnalyses::none();
  }
};

template <void (*Change)(Module &, FunctionAnalysisManager &)>
struct HostDevicePass : PassInfoMixin<HostDevicePass<Change>> {
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name.
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    if (!is_for_device(module) || is_for_openmp_on_gpu(module))
      return PreservedAnalyses::all();
    Change(module, analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager());
    return PreservedAnalyses::none();
  }
};

/// Runs just before the vectoriser, when flang's bodies have been inlined into their loops.
class SplitIntoRows : public PassInfoMixin<SplitIntoRows> {
public:
  explicit SplitIntoRows(PassBuilder &builder) {
    cantFail(builder.parsePassPipeline(
        tidy_,
        "early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),loop(indvars),simplifycfg"));
  }

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    const Module &module = *function.getParent();
    if (!is_for_device(module) || is_for_openmp_on_gpu(module) ||
        !split_into_rows(function, analyses))
      return PreservedAnalyses::all();
    tidy_.run(function, analyses);
    return PreservedAnalyses::none();
  }

private:
  FunctionPassManager tidy_;
};

/// Also makes the loops that the optimiser would have made of tail calls, which need no stack.
struct RevealRecursiveResults : PassInfoMixin<RevealRecursiveResults> {
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name.
  static bool isRequired() { return true; }

  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    FunctionAnalysisManager &of_functions =
        analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
    for (Function *function : reveal_recursive_results(module)) {
      of_functions.invalidate(*function, PreservedAnalyses::none());
      if (!function->hasOptNone())
        TailCallElimPass().run(*function, of_functions);
    }
    return PreservedAnalyses::none();
  }
};

struct DropStackCasts : PassInfoMixin<DropStackCasts> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    return drop_stack_casts(function) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

void add_passes(PassBuilder &builder) {
  hide_chained_phis(*builder.getPassInstrumentationCallbacks());
  // The link's options name these: see passes.rsp.
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "libtarget-start-image")
          passes.addPass(Pass<start_image>());
        else if (name == "libtarget-after-openmp-opt")
          passes.addPass(Pass<after_openmp_optimizer>());
        else if (name == "libtarget-finish-image")
          passes.addPass(Pass<finish_image>());
        else
          return false;
        return true;
      });
  builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel) {
    passes.addPass(Pass<before_optimizer>());
  });
  // These two follow the OpenMP optimiser.
  builder.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(createModuleToFunctionPassAdaptor(DropStackCasts()));
        passes.addPass(Pass<reveal_fortran_library>());
      });
  builder.registerCGSCCOptimizerLateEPCallback([](CGSCCPassManager &passes, OptimizationLevel) {
    passes.addPass(createCGSCCToFunctionPassAdaptor(DropStackCasts()));
  });
  builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
        // No vectoriser follows in the other cases.
        if (level.getSpeedupLevel() > 1 && phase != ThinOrFullLTOPhase::ThinLTOPreLink)
          passes.addPass(HostDevicePass<offer_host_maths>());
      });
  builder.registerVectorizerStartEPCallback(
      [&builder](FunctionPassManager &passes, OptimizationLevel level) {
        if (level.getSpeedupLevel() > 1 && !level.isOptimizingForSize())
          passes.addPass(SplitIntoRows(builder));
      });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(HostDevicePass<define_host_maths>());
        passes.addPass(RevealRecursiveResults());
        passes.addPass(Pass<after_optimizer>());
      });
}

void add_back_end_passes(TargetMachine &machine, PassManagerBase &, TargetPassConfig *passes) {
  if (machine.getTargetTriple().isAMDGCN())
    passes->insertPass(gpu_passes::pass_before_structurizer(),
                       gpu_passes::create_amd_back_end_pass(machine));
}

} // namespace
} // namespace libtarget::compiler_plugin

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  static const llvm::RegisterTargetPassConfigCallback back_end(
      libtarget::compiler_plugin::add_back_end_passes);
  return {LLVM_PLUGIN_API_VERSION, "libtarget", "1", libtarget::compiler_plugin::add_passes};
}

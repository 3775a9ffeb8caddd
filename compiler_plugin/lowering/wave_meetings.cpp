#include "wave_meetings.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace libtarget::compiler_plugin {
namespace {

/// Every kind of team barrier has a fence of the workgroup's scope.
bool needs_all_lanes(Instruction &instruction) {
  if (const auto *fence = dyn_cast<FenceInst>(&instruction))
    return fence->getContext().getSyncScopeName(fence->getSyncScopeID()) == "workgroup";
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || !call->getCalledFunction()->isConvergent())
    return false;
  // These serve the runtime with whichever lanes are active.
  if (call->getIntrinsicID() == Intrinsic::amdgcn_ballot)
    return !isa<Constant>(call->getArgOperand(0));
  return call->getIntrinsicID() != Intrinsic::amdgcn_wave_barrier &&
         call->getIntrinsicID() != Intrinsic::amdgcn_endpgm;
}

} // namespace

WaveMeetings::WaveMeetings(Module &module)
    : calls_(module), functions_(calls_.with_callers(functions_with(module, needs_all_lanes))) {}

bool WaveMeetings::contains(Instruction &instruction) const {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return needs_all_lanes(instruction) ||
         (call && any_of(calls_.targets_of(*call),
                         [&](Function *target) { return functions_.contains(target); }));
}

} // namespace libtarget::compiler_plugin

// AMD's back end reads a uniform address through the scalar cache unless a store comes before the
// load in the same kernel. It does not count fences, barriers and atomics as stores, although they
// are how another wave's stores arrive, and nothing invalidates that cache while a kernel runs.
#include "gpu_passes.h"

#include <llvm/IR/InlineAsm.h>

namespace libtarget::gpu_passes {
namespace {

/// The stores that an aligned barrier publishes come before it, where the back end sees them.
bool acquires(const Instruction &instruction, Barriers barriers) {
  if (const auto *fence = dyn_cast<FenceInst>(&instruction))
    return isAcquireOrStronger(fence->getOrdering()) &&
           (barriers != Barriers::kAligned ||
            fence->getContext().getSyncScopeName(fence->getSyncScopeID()) != "workgroup");
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return isAcquireOrStronger(load->getOrdering());
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return isAcquireOrStronger(update->getOrdering());
  const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
  return exchange && isAcquireOrStronger(exchange->getMergedOrdering());
}

} // namespace

void bypass_scalar_cache(Module &module, Barriers barriers) {
  // It makes no instruction, but counts as a store to anything.
  InlineAsm *clobber = InlineAsm::get(
      FunctionType::get(Type::getVoidTy(module.getContext()), false), "", "~{memory}", true);
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (acquires(instruction, barriers))
        IRBuilder<>(instruction.getNextNode()).CreateCall(clobber)->setDoesNotThrow();
    }
  }
}

} // namespace libtarget::gpu_passes

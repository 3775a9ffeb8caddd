// Ends the rest of an AMD kernel once one of its waves has ended in `exit`.
//
// That wave no longer counts at barriers, and never releases its locks. So the others look after
// each barrier and each poll, and in the runtime's waits. An image without `exit` has no checks.
#include "calls.h"
#include "passes.h"
#include "yield_points.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace libtarget::compiler_plugin {
namespace {

/// The device runtime's `end_kernel`, which alone sets the flag.
Function *find_end(GlobalVariable &flag) {
  const Calls::Functions found = functions_with(*flag.getParent(), [&](Instruction &each) {
    const auto *store = dyn_cast<StoreInst>(&each);
    return store && store->getPointerOperand()->stripPointerCasts() == &flag;
  });
  return found.empty() ? nullptr : found.front();
}

/// What may run in a kernel that calls `end`.
Calls::Functions code_beside(Function &end) {
  const Calls calls(*end.getParent());
  Calls::Functions code;
  code.insert(&end);
  for (Function *caller : calls.with_callers(code)) {
    code.insert(caller);
    code.insert_range(calls.below(*caller));
  }
  return code;
}

void check_after(Instruction &place, GlobalVariable &flag, Function &end) {
  IRBuilder<> builder(place.getNextNode());
  LoadInst *value = builder.CreateLoad(flag.getValueType(), &flag);
  value->setAtomic(AtomicOrdering::Monotonic, flag.getContext().getOrInsertSyncScopeID("agent"));
  Value *has_exited = builder.CreateIsNotNull(value);
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(has_exited, builder.GetInsertPoint(), /*Unreachable=*/false));
  CallInst *call = builder.CreateCall(&end);
  call->setCallingConv(end.getCallingConv());
  locate(*call);
}

} // namespace

void check_for_exit(Module &module) {
  GlobalVariable *flag = module.getNamedGlobal("__tgt_has_exited");
  Function *end = flag ? find_end(*flag) : nullptr;
  if (!end)
    return;
  const Calls::Functions beside = code_beside(*end);
  for (Instruction *each : instructions_of(module)) {
    const bool may_wait = is_intrinsic(each, Intrinsic::amdgcn_s_barrier) || may_poll(*each);
    if (is_intrinsic(each, Intrinsic::amdgcn_s_sleep) ||
        (may_wait && beside.contains(each->getFunction())))
      check_after(*each, *flag, *end);
  }
}

} // namespace libtarget::compiler_plugin

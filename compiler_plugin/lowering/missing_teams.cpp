// Compilers start no team in a constructor, a destructor or an `ompx_bare` kernel, so the runtime
// would find garbage there. It cannot check for that itself without a cost to every other kernel.
#include "passes.h"

namespace libtarget::compiler_plugin {
namespace {

bool may_need_team(const Function *callee) {
  return !callee || !callee->getName().starts_with("ompx_");
}

/// The function may also be called from a kernel, so the list gets one that is not.
Function *wrap(Function &function) {
  Function *wrapper =
      Function::createWithDefaultAttr(function.getFunctionType(), GlobalValue::InternalLinkage, 0,
                                      function.getName() + "_with_team", function.getParent());
  for (const char *name : {"target-cpu", "target-features"}) {
    if (function.hasFnAttribute(name))
      wrapper->addFnAttr(function.getFnAttribute(name));
  }
  wrapper->setConvergent();
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", wrapper));
  call_runtime(builder, "__tgt_start_lone_thread", builder.getVoidTy());
  builder.CreateCall(&function);
  builder.CreateRetVoid();
  return wrapper;
}

void start_in_each_of(GlobalVariable *list) {
  auto *entries = list ? dyn_cast<ConstantArray>(list->getInitializer()) : nullptr;
  if (!entries)
    return;
  SmallVector<Constant *> changed;
  for (Value *operand : entries->operands()) {
    auto *entry = cast<ConstantStruct>(operand);
    auto *function = dyn_cast<Function>(entry->getOperand(1));
    if (function && function->arg_empty() && function->getReturnType()->isVoidTy() &&
        may_reach(*function, may_need_team))
      entry = cast<ConstantStruct>(ConstantStruct::get(entry->getType(), entry->getOperand(0),
                                                       wrap(*function), entry->getOperand(2)));
    changed.push_back(entry);
  }
  list->setInitializer(ConstantArray::get(entries->getType(), changed));
}

} // namespace

void start_missing_teams(Module &module) {
  for (Function &kernel : module) {
    if (kernel.hasKernelCallingConv() && kernel.getName().starts_with("__omp_offloading_") &&
        !first_call_in(kernel, "__kmpc_target_init") && may_reach(kernel, may_need_team)) {
      IRBuilder<> builder(&kernel.getEntryBlock(),
                          kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      call_runtime(builder, "__tgt_start_bare_team", builder.getVoidTy());
    }
  }
  start_in_each_of(module.getNamedGlobal("llvm.global_ctors"));
  start_in_each_of(module.getNamedGlobal("llvm.global_dtors"));
}

} // namespace libtarget::compiler_plugin

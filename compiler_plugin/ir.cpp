#include "ir.h"

#include <llvm/IR/DebugInfoMetadata.h>

namespace libtarget::compiler_plugin {

bool is_for_openmp_on_gpu(const Module &module) {
  return module.getTargetTriple().isGPU() && module.getModuleFlag("openmp-device");
}

bool is_from_flang(const Module &module) {
  const NamedMDNode *producers = module.getNamedMetadata("llvm.ident");
  return producers && producers->getNumOperands() != 0 &&
         cast<MDString>(producers->getOperand(0)->getOperand(0))->getString().contains("flang");
}

SmallVector<CallInst *> calls_to(Module &module, StringRef name) {
  SmallVector<CallInst *> calls;
  if (Function *callee = module.getFunction(name)) {
    for (User *user : callee->users()) {
      if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledOperand() == callee)
        calls.push_back(call);
    }
  }
  return calls;
}

CallInst *first_call_in(Function &function, StringRef name) {
  for (CallInst *call : calls_to(*function.getParent(), name)) {
    if (call->getFunction() == &function)
      return call;
  }
  return nullptr;
}

void locate(CallInst &call) {
  if (DISubprogram *scope = call.getFunction()->getSubprogram(); scope && !call.getDebugLoc())
    call.setDebugLoc(DILocation::get(call.getContext(), 0, 0, scope));
}

CallInst *call_runtime(IRBuilder<> &builder, StringRef name, Type *result,
                       ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments)
    types.push_back(argument->getType());
  FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      name, FunctionType::get(result, types, false));
  cast<Function>(callee.getCallee())->setConvergent();
  cast<Function>(callee.getCallee())->setDoesNotThrow();
  CallInst *call = builder.CreateCall(callee, arguments);
  locate(*call);
  return call;
}

SetVector<Function *> reached_from(Function &function) {
  SetVector<Function *> found;
  found.insert(&function);
  for (size_t next = 0; next < found.size(); ++next) {
    for (Instruction &instruction : instructions(found[next])) {
      for (Value *operand : instruction.operands()) {
        if (auto *reached = dyn_cast<Function>(operand->stripPointerCastsAndAliases()))
          found.insert(reached);
      }
    }
  }
  return found;
}

bool may_reach(Function &function, function_ref<bool(const Function *)> is_wanted) {
  const auto is_indirect = [](const Instruction &instruction) {
    return isa<CallBase>(instruction) && cast<CallBase>(instruction).isIndirectCall();
  };
  return any_of(reached_from(function), [&](Function *each) {
    if (each->isDeclaration())
      return !each->isIntrinsic() && is_wanted(each);
    return any_of(instructions(each), is_indirect) && is_wanted(nullptr);
  });
}

void report(const Function &function, const Twine &message) {
  function.getContext().emitError("libtarget: error: " + function.getName() + ": " + message);
}

} // namespace libtarget::compiler_plugin

#include "host/wide_indices.h"

#include <llvm/Analysis/LoopInfo.h>

namespace libtarget::codegen {
namespace {

/// A sum or difference that cannot overflow, and that changes in the loop through one operand.
BinaryOperator *as_offset(Value *value, const Loop &loop) {
  auto *sum = dyn_cast<BinaryOperator>(value);
  if (sum == nullptr || !is_contained({Instruction::Add, Instruction::Sub}, sum->getOpcode()))
    return nullptr;
  const bool has_one_variable =
      loop.isLoopInvariant(sum->getOperand(0)) != loop.isLoopInvariant(sum->getOperand(1));
  return sum->hasNoSignedWrap() && has_one_variable ? sum : nullptr;
}

Value *widen(IRBuilder<> &builder, Value *value, Type *type, const Loop &loop) {
  const BinaryOperator *sum = as_offset(value, loop);
  if (sum == nullptr)
    return builder.CreateSExt(value, type);
  Value *left = widen(builder, sum->getOperand(0), type, loop);
  Value *right = widen(builder, sum->getOperand(1), type, loop);
  return builder.CreateBinOp(sum->getOpcode(), left, right);
}

} // namespace

PreservedAnalyses WidenIndices::run(Function &function, FunctionAnalysisManager &analyses) {
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
  bool is_changed = false;
  for (Instruction &index : make_early_inc_range(instructions(function))) {
    const Loop *loop = loops.getLoopFor(index.getParent());
    if (!isa<SExtInst>(index) || loop == nullptr || !loop->isInnermost() ||
        as_offset(index.getOperand(0), *loop) == nullptr ||
        !all_of(index.users(), IsaPred<GetElementPtrInst>))
      continue;
    IRBuilder<> builder(&index);
    index.replaceAllUsesWith(widen(builder, index.getOperand(0), index.getType(), *loop));
    index.eraseFromParent();
    is_changed = true;
  }
  return is_changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace libtarget::codegen

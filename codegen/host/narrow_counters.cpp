#include "host/narrow_counters.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

namespace libtarget::codegen {
namespace {

bool widens_narrow_counter(const SCEV *expression) {
  if (!isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(expression))
    return false;
  const SCEV *narrow = cast<SCEVCastExpr>(expression)->getOperand();
  return !narrow->getType()->isIntegerTy(32) && SCEVExprContains(narrow, IsaPred<SCEVAddRecExpr>);
}

} // namespace

PreservedAnalyses HideNarrowCounters::run(Function &function, FunctionAnalysisManager &analyses) {
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  const auto is_affected = [&](Value *value) {
    return value->getType()->isIntegerTy() &&
           SCEVExprContains(evolution.getSCEV(value), widens_narrow_counter);
  };
  std::vector<Instruction *> sources;
  for (Instruction &instruction : instructions(function))
    if (!isa<PHINode>(instruction) && is_affected(&instruction) &&
        none_of(instruction.operand_values(), is_affected))
      sources.push_back(&instruction);
  // Scalar evolution does not look through a freeze, and no pass removes it before the vectoriser.
  for (Instruction *source : sources) {
    Value *hidden = IRBuilder<>(source->getNextNode()).CreateFreeze(source);
    source->replaceUsesWithIf(hidden, [&](const Use &use) { return use.getUser() != hidden; });
  }
  return sources.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}

} // namespace libtarget::codegen

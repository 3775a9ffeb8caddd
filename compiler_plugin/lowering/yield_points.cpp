#include "yield_points.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace libtarget::compiler_plugin {
namespace {

constexpr StringLiteral kYield = "; libtarget: yield";

StringRef assembly_of(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->isInlineAsm() ? cast<InlineAsm>(call->getCalledOperand())->getAsmString()
                                     : StringRef();
}

/// Whether the loop's end depends on a poll, which is the same in each iteration.
bool ends_on_a_poll(const Loop &loop) {
  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  SetVector<const Instruction *> inputs;
  for (const BasicBlock *block : exiting)
    inputs.insert(block->getTerminator());
  for (size_t next = 0; next < inputs.size(); ++next) {
    const Instruction &input = *inputs[next];
    if (may_poll(input) && loop.hasLoopInvariantOperands(&input))
      return true;
    for (const Value *operand : input.operands()) {
      if (const auto *source = dyn_cast<Instruction>(operand);
          source && loop.contains(source) && !input.mayReadFromMemory())
        inputs.insert(source);
    }
  }
  return false;
}

bool has(const Loop &loop, function_ref<bool(const Instruction &)> is_wanted) {
  return any_of(loop.blocks(), [&](const BasicBlock *block) { return any_of(*block, is_wanted); });
}

bool is_programs_spin_loop(const Loop &loop) {
  // The runtime's own loops sleep, and say for themselves whether they yield.
  if (has(loop,
          [](const Instruction &each) { return is_intrinsic(&each, Intrinsic::amdgcn_s_sleep); }))
    return false;
  // Unoptimised code hides the dependence in variables. A needless yield only costs time.
  return loop.getHeader()->getParent()->hasOptNone() ? has(loop, may_poll) : ends_on_a_poll(loop);
}

void mark_spin_loops(Function &function) {
  if (none_of(instructions(function), may_poll))
    return;
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (const Loop *loop : loops.getLoopsInPreorder()) {
    if (!is_programs_spin_loop(*loop))
      continue;
    IRBuilder<> builder(loop->getHeader(), loop->getHeader()->getFirstInsertionPt());
    builder.CreateCall(
        InlineAsm::get(FunctionType::get(builder.getInt64Ty(), false), kYield, "=v", true));
  }
}

} // namespace

bool may_poll(const Instruction &instruction) {
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return !update->use_empty() && (update->getOperation() == AtomicRMWInst::Xchg ||
                                    update->getOperation() == AtomicRMWInst::Or);
  const auto *load = dyn_cast<LoadInst>(&instruction);
  return isa<AtomicCmpXchgInst>(instruction) || (load && !load->isSimple());
}

bool is_yield_point(Instruction &instruction) {
  return assembly_of(instruction).starts_with(kYield);
}

bool prepare_yield_points(Module &module) {
  for_each(module, mark_spin_loops);
  SmallVector<CallInst *> points = instructions_of<CallInst>(module);
  erase_if(points, [](CallInst *call) { return !is_yield_point(*call); });
  if (any_of(points, [](const Instruction *point) { return assembly_of(*point) == kYield; }))
    return true;
  for (Instruction *point : points)
    replace_and_erase(*point, Constant::getAllOnesValue(point->getType()));
  return false;
}

} // namespace libtarget::compiler_plugin

// Lets a lane of an AMD wave wait for another lane of the same wave.
//
// A wave has one program counter. Lanes that leave a loop stand still until all have left it, so a
// lane that has won a lock never gets to release it while its neighbours spin. This pass finds the
// code around each wait, from one team barrier to the next, and makes it the body of a new loop. A
// lane that must wait skips to the end of the body, and resumes where it was in the next round.
// Meanwhile the others run on, as far as that barrier.
//
// It must follow the optimiser, which would move the code back out of the loop.
#include "calls.h"
#include "passes.h"
#include "wave_meetings.h"
#include "yield_points.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/IteratedDominanceFrontier.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace libtarget::compiler_plugin {
namespace {

using Blocks = SetVector<BasicBlock *>;

/// Whether it may call itself other than through a pointer.
bool calls_itself(Function &function) {
  Calls::Functions found;
  found.insert(&function);
  for (size_t next = 0; next < found.size(); ++next) {
    for (const CallBase *call : instructions_of<CallBase>(*found[next])) {
      Function *callee = call->getCalledFunction();
      if (callee == &function)
        return true;
      if (callee)
        found.insert(callee);
    }
  }
  return false;
}

/// A function may return with a lock held, so the code of its callers must be in the loop too.
void inline_waits(Module &module) {
  Calls::Functions waiting = functions_with(module, is_yield_point);
  while (!waiting.empty()) {
    Function *function = waiting.pop_back_val();
    if (calls_itself(*function))
      continue;
    for (CallInst *call : calls_to(module, function->getName())) {
      Function *caller = call->getFunction();
      InlineFunctionInfo info;
      if (call->getCalledFunction() && InlineFunction(*call, info).isSuccess())
        waiting.insert(caller);
    }
    if (function->isDefTriviallyDead())
      function->eraseFromParent();
  }
}

/// Gives a block of its own to each instruction that must stay outside the loops.
Blocks isolate(Function &function, const WaveMeetings &meetings) {
  const auto boundaries = filter_to_vector(instructions_of(function), [&](Instruction *each) {
    return isa<ReturnInst, UnreachableInst>(each) || meetings.contains(*each);
  });
  Blocks outside;
  outside.insert(&function.getEntryBlock());
  function.getEntryBlock().splitBasicBlock(&after_variables(function));
  for (Instruction *boundary : boundaries) {
    BasicBlock *block = boundary->getParent()->splitBasicBlock(boundary);
    if (!boundary->isTerminator())
      block->splitBasicBlock(boundary->getNextNode());
    outside.insert(block);
  }
  return outside;
}

/// Divides the other blocks into the largest regions that have one entry, which comes first.
MapVector<BasicBlock *, Blocks> find_regions(Function &function, const Blocks &outside) {
  DominatorTree dominators(function);
  SmallPtrSet<BasicBlock *, 16> entries;
  for (BasicBlock *block : outside)
    entries.insert_range(successors(block));
  ForwardIDFCalculator frontier(dominators);
  frontier.setDefiningBlocks(entries);
  SmallVector<BasicBlock *> joins;
  frontier.calculate(joins);
  entries.insert_range(joins);

  MapVector<BasicBlock *, Blocks> regions;
  DenseMap<BasicBlock *, BasicBlock *> entry_of;
  for (const DomTreeNode *node : depth_first(dominators.getRootNode())) {
    BasicBlock *block = node->getBlock();
    if (outside.contains(block))
      continue;
    BasicBlock *entry = entries.contains(block) ? block : entry_of[node->getIDom()->getBlock()];
    entry_of[block] = entry;
    regions[entry].insert(block);
  }
  return regions;
}

/// The loop around one region. A lane's state says where it goes next.
class Scheduler {
public:
  explicit Scheduler(Function &function)
      : function_(function), builder_(function.getContext()), head_(add_block("wave.head")),
        latch_(add_block("wave.latch")) {
    BasicBlock *exit = add_block("wave.exit");
    builder_.SetInsertPoint(latch_);
    next_state_ = builder_.CreatePHI(builder_.getInt32Ty(), 0);
    Value *is_waiting = builder_.CreateICmpSLT(next_state_, builder_.getInt32(0));
    // Being convergent, this also keeps the back end from making two loops of one.
    Value *waiting =
        builder_.CreateIntrinsic(builder_.getInt64Ty(), Intrinsic::amdgcn_ballot, {is_waiting});
    builder_.CreateCondBr(is_waiting, head_, exit);

    builder_.SetInsertPoint(head_);
    state_ = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    state_->addIncoming(next_state_, latch_);
    lanes_ = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    lanes_->addIncoming(waiting, latch_);
    resume_ = builder_.CreateSwitch(state_, latch_);

    builder_.SetInsertPoint(exit);
    builder_.CreateIntrinsic(Intrinsic::amdgcn_wave_barrier, {});
    leave_ = builder_.CreateSwitch(next_state_, latch_);
  }

  void enclose(const Blocks &region) {
    add_entry(*region.front(), region);
    for (BasicBlock *block : region) {
      for (BasicBlock *successor : Blocks(succ_begin(block), succ_end(block))) {
        if (!region.contains(successor))
          block->getTerminator()->replaceSuccessorWith(successor, way_out_to(*successor));
      }
    }
    for (BasicBlock *block : region) {
      if (is_yield_point(block->front()))
        add_wait(block->front());
    }
    // A region without an exit is an endless loop.
    if (leave_->getNumCases() == 0) {
      IRBuilder<>(leave_).CreateUnreachable();
      leave_->eraseFromParent();
    } else {
      leave_->setDefaultDest(leave_->case_begin()->getCaseSuccessor());
      leave_->removeCase(leave_->case_begin());
    }
  }

private:
  BasicBlock *add_block(const char *name) {
    return BasicBlock::Create(function_.getContext(), name, &function_);
  }

  void add_entry(BasicBlock &first, const Blocks &region) {
    BasicBlock *entry = add_block("wave.entry");
    for (BasicBlock *predecessor : Blocks(pred_begin(&first), pred_end(&first))) {
      if (!region.contains(predecessor))
        predecessor->getTerminator()->replaceSuccessorWith(&first, entry);
    }
    builder_.SetInsertPoint(entry);
    builder_.CreateIntrinsic(Intrinsic::amdgcn_wave_barrier, {});
    builder_.CreateBr(head_);
    state_->addIncoming(builder_.getInt32(0), entry);
    lanes_->addIncoming(builder_.getInt64(0), entry);
    resume_->setDefaultDest(&first);
  }

  /// Ends a block by skipping to the latch, from where `choice` leads on to `target`.
  void skip(BasicBlock &from, SwitchInst &choice, int32_t state, BasicBlock &target) {
    ConstantInt *number = ConstantInt::getSigned(builder_.getInt32Ty(), state);
    BranchInst::Create(latch_, &from);
    next_state_->addIncoming(number, &from);
    choice.addCase(number, &target);
  }

  BasicBlock *way_out_to(BasicBlock &target) {
    BasicBlock *&way = ways_out_[&target];
    if (!way) {
      way = add_block("wave.leave");
      skip(*way, *leave_, static_cast<int32_t>(leave_->getNumCases()), target);
    }
    return way;
  }

  void add_wait(Instruction &wait) {
    BasicBlock *before = wait.getParent()->getSinglePredecessor();
    before->getTerminator()->eraseFromParent();
    skip(*before, *resume_, -1 - static_cast<int32_t>(resume_->getNumCases()), *wait.getParent());
    replace_and_erase(wait, lanes_);
  }

  Function &function_;
  IRBuilder<> builder_;
  BasicBlock *head_;
  BasicBlock *latch_;
  PHINode *state_;      ///< 0 at first, and negative after a wait.
  PHINode *next_state_; ///< The same, or else the number of an exit.
  PHINode *lanes_;      ///< Those that are still in the loop.
  SwitchInst *resume_;
  SwitchInst *leave_;
  DenseMap<BasicBlock *, BasicBlock *> ways_out_;
};

/// Moves each value that crosses a block's edge into a variable, so that edges may change.
SmallVector<AllocaInst *> demote_values(Function &function) {
  SmallVector<AllocaInst *> variables;
  for (Instruction *value : instructions_of(function)) {
    if (value->getParent()->isEntryBlock() || !value->isUsedOutsideOfBlock(value->getParent()))
      continue;
    variables.push_back(DemoteRegToStack(*value));
  }
  for (PHINode *phi : instructions_of<PHINode>(function))
    variables.push_back(DemotePHIToStack(phi));
  erase(variables, nullptr);
  return variables;
}

void schedule_lanes(Function &function, const WaveMeetings &meetings) {
  removeUnreachableBlocks(function);
  const Blocks outside = isolate(function, meetings);
  // Each wait starts a block, where the lane resumes.
  for (Instruction *wait : instructions_of(function)) {
    if (is_yield_point(*wait))
      wait->getParent()->splitBasicBlock(wait);
  }
  const SmallVector<AllocaInst *> variables = demote_values(function);
  MapVector<BasicBlock *, Blocks> regions = find_regions(function, outside);
  for (auto &[entry, region] : regions) {
    if (any_of(region, [](BasicBlock *block) { return is_yield_point(block->front()); }))
      Scheduler(function).enclose(region);
  }
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}

} // namespace

void let_lanes_wait(Module &module) {
  if (!prepare_yield_points(module))
    return;
  inline_waits(module);
  const WaveMeetings meetings(module);
  for (Function *function : functions_with(module, is_yield_point))
    schedule_lanes(*function, meetings);
}

} // namespace libtarget::compiler_plugin

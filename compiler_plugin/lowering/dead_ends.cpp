// Makes a failed assertion, `exit` and the like take effect at once on AMD.
//
// A wave runs a dead end last: a lane that takes one stands still until the others have left the
// loop, or the function. They never do if it holds a lock, and meanwhile they pass barriers without
// it. So each dead end gets an edge back to where the others go on, which makes it the arm of an
// ordinary `if`. No lane takes that edge.
//
// It must follow the optimiser, which would remove the edge.
#include "passes.h"
#include "wave_meetings.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace libtarget::compiler_plugin {
namespace {

using Blocks = SetVector<BasicBlock *>;

struct Fork {
  BasicBlock *block;
  BasicBlock *dead_end;
  BasicBlock *way_on;
  bool can_return; ///< Otherwise it lies in a dead end itself, like an endless loop.
};

using BlockSet = df_iterator_default_set<BasicBlock *>;

/// The blocks from which one that `is_goal` can be reached.
BlockSet blocks_before(Function &function, function_ref<bool(BasicBlock &)> is_goal) {
  BlockSet found;
  for (BasicBlock &block : function) {
    if (is_goal(block))
      for_each(inverse_depth_first_ext(&block, found), [](BasicBlock *) {});
  }
  return found;
}

/// Those within a dead end come before the one that leads to it.
SmallVector<Fork> find_forks(Function &function, const WaveMeetings &meetings) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  const BlockSet returning = blocks_before(
      function, [](BasicBlock &block) { return isa<ReturnInst>(block.getTerminator()); });
  const BlockSet working = blocks_before(function, [&](BasicBlock &block) {
    return loops.getLoopFor(&block) ||
           any_of(block, [&](Instruction &each) { return meetings.contains(each); });
  });

  SmallVector<Fork> forks;
  for (BasicBlock *block : post_order(&function)) {
    const bool can_return = returning.contains(block);
    const Loop *loop = loops.getLoopFor(block);
    const auto goes_on = [&](BasicBlock *next) {
      if (can_return)
        return returning.contains(next);
      return loop ? loop->getOutermostLoop()->contains(next) : working.contains(next);
    };
    const Blocks ways(succ_begin(block), succ_end(block));
    const auto *way_on = find_if(ways, goes_on);
    for (BasicBlock *way : ways) {
      if (way_on != ways.end() && !goes_on(way))
        forks.push_back({block, way, *way_on, can_return});
    }
  }
  return forks;
}

bool should_run_at_once(const Fork &fork, const Blocks &dead_end, const WaveMeetings &meetings) {
  const SmallVector<Instruction *> code = instructions_of(make_pointee_range(dead_end));
  // Copies of what several forks share could grow without bound.
  constexpr size_t kMostCopied = 500;
  const bool is_shared = any_of(dead_end, [&](BasicBlock *block) {
    return any_of(predecessors(block),
                  [&](BasicBlock *from) { return from != fork.block && !dead_end.contains(from); });
  });
  return any_of(code, IsaPred<CallInst>) && (!is_shared || code.size() <= kMostCopied) &&
         none_of(code, [&](Instruction *each) { return meetings.contains(*each); });
}

/// Gives the fork a copy of its own.
SmallVector<BasicBlock *> copy_for(const Fork &fork, const Blocks &dead_end) {
  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock *> copies;
  for (BasicBlock *block : dead_end) {
    BasicBlock *copy = copies.emplace_back(CloneBasicBlock(block, copy_of, "", block->getParent()));
    copy_of[block] = copy;
    for (PHINode &phi : copy->phis()) {
      const auto is_from_elsewhere = [&](unsigned index) {
        BasicBlock *from = phi.getIncomingBlock(index);
        return from == fork.block ? block != fork.dead_end : !dead_end.contains(from);
      };
      phi.removeIncomingValueIf(is_from_elsewhere, /*DeletePHIIfEmpty=*/false);
    }
  }
  remapInstructionsInBlocks(copies, copy_of);
  for (auto edges = count(successors(fork.block), fork.dead_end); edges != 0; --edges)
    fork.dead_end->removePredecessor(fork.block, /*KeepOneInputPHIs=*/true);
  fork.block->getTerminator()->replaceSuccessorWith(fork.dead_end, copies.front());
  return copies;
}

void lead_back(BasicBlock &last, const Fork &fork) {
  Instruction *end = last.getTerminator();
  IRBuilder<> builder(&last);
  if (fork.can_return) {
    end->eraseFromParent();
    builder.CreateBr(fork.way_on);
  } else {
    // The end stays, for the fork that leads to this one.
    BasicBlock *rest = last.splitBasicBlock(end);
    last.getTerminator()->eraseFromParent();
    builder.CreateCondBr(builder.CreateFreeze(PoisonValue::get(builder.getInt1Ty())), fork.way_on,
                         rest);
  }
  for (PHINode &phi : fork.way_on->phis())
    phi.addIncoming(phi.getIncomingValueForBlock(fork.block), &last);
}

} // namespace

void rejoin_dead_ends(Module &module) {
  const WaveMeetings meetings(module);
  for (Function *function : functions_with(module, IsaPred<UnreachableInst>)) {
    for (const Fork &fork : find_forks(*function, meetings)) {
      const Blocks dead_end(df_begin(fork.dead_end), df_end(fork.dead_end));
      if (dead_end.contains(fork.block) || !should_run_at_once(fork, dead_end, meetings))
        continue;
      for (BasicBlock *block : copy_for(fork, dead_end)) {
        if (isa<UnreachableInst>(block->getTerminator()))
          lead_back(*block, fork);
      }
    }
    EliminateUnreachableBlocks(*function, nullptr, /*KeepOneInputPHIs=*/true);
  }
}

} // namespace libtarget::compiler_plugin

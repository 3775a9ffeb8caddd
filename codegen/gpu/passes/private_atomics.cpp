// NVIDIA's atomic instructions do not work on a thread's own stack: ptxas refuses those that it can
// see, and the rest fault. No other thread reaches that memory, so plain instructions will do.
// AMD's back end does this itself.
#include "gpu_passes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace libtarget::gpu_passes {
namespace {

enum class IsPrivate { kNever, kPerhaps, kAlways };

IsPrivate classify_object(const Value &object) {
  const unsigned space = object.getType()->getPointerAddressSpace();
  if (isa<AllocaInst>(object) || space == NVPTXAS::ADDRESS_SPACE_LOCAL)
    return IsPrivate::kAlways;
  const auto *parameter = dyn_cast<Argument>(&object);
  if (parameter && parameter->hasByValAttr())
    return IsPrivate::kAlways;
  const bool is_from_host = parameter && parameter->getParent()->hasKernelCallingConv();
  return isa<Constant>(object) || is_from_host || space != NVPTXAS::ADDRESS_SPACE_GENERIC
             ? IsPrivate::kNever
             : IsPrivate::kPerhaps;
}

IsPrivate classify(const Value &pointer) {
  if (pointer.getType()->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GENERIC)
    return classify_object(pointer);
  SmallVector<const Value *> objects;
  getUnderlyingObjects(&pointer, objects);
  const auto kinds = map_range(objects, [](const Value *each) { return classify_object(*each); });
  return !objects.empty() && all_equal(kinds) ? *kinds.begin() : IsPrivate::kPerhaps;
}

void make_plain(Instruction &access) {
  if (auto *update = dyn_cast<AtomicRMWInst>(&access))
    lowerAtomicRMWInst(update);
  else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&access))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto *load = dyn_cast<LoadInst>(&access))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else
    cast<StoreInst>(access).setAtomic(AtomicOrdering::NotAtomic);
}

void choose_at_run_time(Instruction &atomic, Value *pointer) {
  IRBuilder<> builder(&atomic);
  Instruction *if_private = nullptr;
  Instruction *otherwise = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_local, {pointer}),
                                atomic.getIterator(), &if_private, &otherwise);
  Instruction *plain = atomic.clone();
  plain->insertBefore(if_private->getIterator());
  if (!atomic.use_empty()) {
    PHINode *result = PHINode::Create(atomic.getType(), 2, "", atomic.getIterator());
    atomic.replaceAllUsesWith(result);
    result->addIncoming(plain, if_private->getParent());
    result->addIncoming(&atomic, otherwise->getParent());
  }
  atomic.moveBefore(otherwise->getIterator());
  make_plain(*plain);
}

} // namespace

void lower_private_atomics(Module &module) {
  SmallVector<Instruction *> atomics;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (instruction.isAtomic() && !isa<FenceInst>(instruction))
        atomics.push_back(&instruction);
    }
  }
  for (Instruction *atomic : atomics) {
    Value *pointer = atomic->getOperand(isa<StoreInst>(atomic) ? 1 : 0);
    if (const IsPrivate answer = classify(*pointer); answer == IsPrivate::kAlways)
      make_plain(*atomic);
    else if (answer == IsPrivate::kPerhaps)
      choose_at_run_time(*atomic, pointer);
  }
}

} // namespace libtarget::gpu_passes

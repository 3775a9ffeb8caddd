// The host runs its own version of a region when an `if` clause is false, or there is no device. In
// that version, flang 22 gets `distribute parallel do` right only without clauses.
#include "passes.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace libtarget::compiler_plugin {
namespace {

bool shares_loop_among_teams(const Function &body) {
  return any_of(body, [](const BasicBlock &block) {
    return block.getName().starts_with("omp.distribute.region");
  });
}

Value *thread_at(IRBuilder<> &builder, Value *location) {
  Module &module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction("__kmpc_global_thread_num",
                                                       builder.getInt32Ty(), location->getType()),
                            location);
}

void call_libomp(IRBuilder<> &builder, StringRef name, Value *location, ArrayRef<int> numbers) {
  SmallVector<Value *> arguments = {location, thread_at(builder, location)};
  for (const int number : numbers)
    arguments.push_back(builder.getInt32(number));
  SmallVector<Type *> types(arguments.size(), builder.getInt32Ty());
  types[0] = location->getType();
  builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                         name, FunctionType::get(builder.getVoidTy(), types, false)),
                     arguments);
}

/// libomp cannot share a loop among teams in a region that a false condition has made serial. It
/// can in one of a single thread.
void fork_always(CallInst &fork) {
  enum : unsigned { kLocation, kCount, kBody, kCondition, kCaptures };
  IRBuilder<> builder(&fork);
  Value *location = fork.getArgOperand(kLocation);
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      builder.CreateIsNull(fork.getArgOperand(kCondition)), &fork, false));
  call_libomp(builder, "__kmpc_push_num_threads", location, {1});

  builder.SetInsertPoint(&fork);
  SmallVector<Value *> arguments(fork.arg_begin(), fork.arg_begin() + kCondition);
  if (!isa<ConstantPointerNull>(fork.getArgOperand(kCaptures)))
    arguments.push_back(fork.getArgOperand(kCaptures));
  auto *type = FunctionType::get(builder.getVoidTy(),
                                 fork.getFunctionType()->params().take_front(kCondition), true);
  builder.CreateCall(fork.getModule()->getOrInsertFunction("__kmpc_fork_call", type), arguments);
  fork.eraseFromParent();
}

void make_one_team(CallInst &fork) {
  if (CallInst *sizes = first_call_in(*fork.getFunction(), "__kmpc_push_num_teams_51")) {
    for (const unsigned bound : {2, 3})
      sizes->setArgOperand(bound, ConstantInt::get(sizes->getArgOperand(bound)->getType(), 1));
    return;
  }
  IRBuilder<> builder(&fork);
  call_libomp(builder, "__kmpc_push_num_teams_51", fork.getArgOperand(0), {1, 1, 0});
}

/// For `dist_schedule`, flang divides the first thread's share again, and loses iterations. With
/// most schedules it has each team run the whole loop. Returns whether the loop needs one team.
bool mend_loop(Function &body) {
  SmallVector<CallInst *> starts;
  for (Instruction &instruction : instructions(body)) {
    if (starts_loop_on_host(instruction))
      starts.push_back(cast<CallInst>(&instruction));
  }
  if (starts.size() == 2 && starts[0]->getParent() == starts[1]->getParent())
    starts.pop_back_val()->eraseFromParent();
  return !starts.empty() && !starts[0]->getCalledOperand()->getName().starts_with("__kmpc_dist_");
}

} // namespace

void mend_host_version(Function &region) {
  for (Function *body : drop_begin(with_bodies(region))) {
    CallInst &fork = *call_site_of(*body);
    const StringRef entry = fork.getCalledOperand()->getName();
    if (!entry.starts_with("__kmpc_fork_call") || !shares_loop_among_teams(*body))
      continue;
    if (CallInst *teams = first_call_in(region, "__kmpc_fork_teams"); mend_loop(*body) && teams)
      make_one_team(*teams);
    if (entry.ends_with("_if"))
      fork_always(fork);
  }
}

} // namespace libtarget::compiler_plugin

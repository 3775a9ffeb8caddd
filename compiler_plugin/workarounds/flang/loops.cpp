// Flang hands a loop's body to the runtime as a function. LLVM's OpenMP optimiser takes those calls
// to hide no parallel region, and so would drop a kernel's workers or its record of nesting.
#include "passes.h"

namespace libtarget::compiler_plugin {
namespace {

struct Construct {
  const char *entry;
  bool among_teams;
  bool among_threads;
};

constexpr Construct kConstructs[] = {{"__kmpc_distribute_static_loop_", true, false},
                                     {"__kmpc_distribute_for_static_loop_", true, true},
                                     {"__kmpc_for_static_loop_", false, true}};

/// Flang 22 passes no schedule, so the arguments after these say nothing.
enum Argument : unsigned { kLocation, kBody, kCaptures, kCount };

/// Flang does not say so.
bool is_ordered(Function &body) {
  return may_reach(body, [](const Function *callee) {
    return callee &&
           (callee->getName() == "__kmpc_ordered" || callee->getName() == "__kmpc_doacross_wait");
  });
}

Value *ask_runtime(IRBuilder<> &builder, StringRef name, const Construct &construct) {
  CallInst *call = call_runtime(
      builder, name, builder.getInt64Ty(),
      {builder.getInt1(construct.among_teams), builder.getInt1(construct.among_threads)});
  call->getCalledFunction()->addFnAttr("llvm.assume", "omp_no_parallelism,ompx_spmd_amenable");
  for (unsigned i = 0; i < call->arg_size(); ++i)
    call->addParamAttr(i, Attribute::ZExt);
  return call;
}

void expand(CallInst &loop, const Construct &construct) {
  auto *body = cast<Function>(loop.getArgOperand(kBody));
  IRBuilder<> builder(&loop);
  Value *count = builder.CreateZExt(loop.getArgOperand(kCount), builder.getInt64Ty());
  Value *first = ask_runtime(builder, "__tgt_first_iteration", construct);
  Value *step = ask_runtime(builder, "__tgt_iteration_step", construct);
  // As with clang, the first thread runs all of an ordered loop.
  if (!construct.among_teams && is_ordered(*body)) {
    first = builder.CreateSelect(builder.CreateIsNull(first), first, count);
    step = builder.getInt64(1);
  }

  BasicBlock *before = loop.getParent();
  BasicBlock *test = before->splitBasicBlock(&loop);
  BasicBlock *after = test->splitBasicBlock(&loop);
  BasicBlock *iteration = BasicBlock::Create(loop.getContext(), "", loop.getFunction(), after);
  test->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(test);
  PHINode *index = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.CreateCondBr(builder.CreateICmpULT(index, count), iteration, after);
  builder.SetInsertPoint(iteration);
  locate(*builder.CreateCall(body, {builder.CreateTrunc(index, body->getArg(0)->getType()),
                                    loop.getArgOperand(kCaptures)}));
  index->addIncoming(first, before);
  index->addIncoming(builder.CreateAdd(index, step), iteration);
  builder.CreateBr(test);

  // Flang emits no barrier after a `do`, and does not pass `nowait` on.
  builder.SetInsertPoint(&loop);
  if (!construct.among_teams)
    call_runtime(builder, "__kmpc_barrier", builder.getVoidTy(),
                 {loop.getArgOperand(kLocation), builder.getInt32(0)});
  loop.eraseFromParent();
}

} // namespace

void expand_flang_loops(Module &module) {
  for (const Construct &construct : kConstructs) {
    for (const char *index_type : {"4u", "8u"}) {
      for (CallInst *loop : calls_to(module, std::string(construct.entry) + index_type))
        expand(*loop, construct);
    }
  }
}

} // namespace libtarget::compiler_plugin

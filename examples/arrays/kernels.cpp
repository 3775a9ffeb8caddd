#include "kernels.h"

#include <libtarget/codegen.hpp>

#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace {

using ElementCode = function_ref<void(IRBuilder<> &, Function &kernel, Value *index)>;

/// A kernel that runs `element` for each index below its first parameter.
Function *add_kernel(Module &module, size_t buffer_count, ElementCode element) {
  IRBuilder<> builder(module.getContext());
  SmallVector<Type *> parameters = {builder.getInt64Ty()};
  parameters.append(buffer_count, builder.getPtrTy());
  Function *kernel =
      Function::Create(FunctionType::get(builder.getVoidTy(), parameters, false),
                       Function::ExternalLinkage, "statement" + Twine(module.size()), module);
  tgt::codegen::mark_kernel(*kernel);

  BasicBlock *entry = BasicBlock::Create(module.getContext(), "entry", kernel);
  BasicBlock *work = BasicBlock::Create(module.getContext(), "work", kernel);
  BasicBlock *done = BasicBlock::Create(module.getContext(), "done", kernel);
  builder.SetInsertPoint(entry);
  const FunctionCallee global_id =
      module.getOrInsertFunction("tgt_global_id", builder.getInt64Ty(), builder.getInt32Ty());
  Value *index = builder.CreateCall(global_id, builder.getInt32(0), "i");
  builder.CreateCondBr(builder.CreateICmpSLT(index, kernel->getArg(0)), work, done);
  builder.SetInsertPoint(work);
  element(builder, *kernel, index);
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return kernel;
}

/// Computes one element of an expression.
struct Evaluator {
  IRBuilder<> &builder;
  const Program &program;
  Function &kernel;
  Value *index;

  Value *address(const std::string &array) const {
    const auto position = find(program.arrays, array) - program.arrays.begin();
    return builder.CreateGEP(builder.getDoubleTy(), kernel.getArg(1 + position), index);
  }

  Value *evaluate(const Expression &expression) const {
    Type *real = builder.getDoubleTy();
    const std::string &text = expression.text;
    SmallVector<Value *, 2> operands;
    for (const Expression &operand : expression.operands)
      operands.push_back(evaluate(operand));
    switch (expression.kind) {
    case Expression::Kind::Number:
      return ConstantFP::get(real, std::stod(text));
    case Expression::Kind::Index:
      return builder.CreateSIToFP(index, real);
    case Expression::Kind::Array:
      return builder.CreateLoad(real, address(text), text);
    case Expression::Kind::Call: // C's name will do: each back end finds its own library's.
      return builder.CreateCall(kernel.getParent()->getOrInsertFunction(text, real, real),
                                operands);
    case Expression::Kind::Operator:
      break;
    }
    const auto opcode = text == "+"   ? Instruction::FAdd
                        : text == "-" ? Instruction::FSub
                        : text == "*" ? Instruction::FMul
                                      : Instruction::FDiv;
    return builder.CreateBinOp(opcode, operands[0], operands[1]);
  }
};

} // namespace

Function *add_assignment_kernel(Module &module, const Program &program,
                                const Statement &assignment) {
  return add_kernel(module, program.arrays.size(), [&](auto &builder, auto &kernel, Value *index) {
    const Evaluator evaluator{builder, program, kernel, index};
    Value *value = evaluator.evaluate(assignment.value);
    builder.CreateStore(value, evaluator.address(assignment.array));
  });
}

Function *add_sum_kernel(Module &module) {
  return add_kernel(module, 2, [](IRBuilder<> &builder, Function &kernel, Value *index) {
    Type *real = builder.getDoubleTy();
    Value *element = builder.CreateLoad(real, builder.CreateGEP(real, kernel.getArg(1), index));
    builder.CreateAtomicRMW(AtomicRMWInst::FAdd, kernel.getArg(2), element, Align(8),
                            AtomicOrdering::Monotonic);
  });
}

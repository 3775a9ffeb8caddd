// Flang 22 does not apply a default mapper inside its own declaration. One with `map(n, n%next)`
// maps two nodes of a list, and leaves a host address in the second. A mapper's sections have wrong
// addresses too.
#include "array_layout.h"
#include "passes.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace libtarget::compiler_plugin {
namespace {

constexpr unsigned kBase = 1;
constexpr unsigned kBegin = 2;

/// What descriptors point at to name the mapper's type. A mapper starts by finding its array's end.
GlobalVariable *type_information(Function &mapper) {
  for (User *user : mapper.getArg(kBegin)->users()) {
    auto *end = dyn_cast<GetElementPtrInst>(user);
    auto *type = end ? dyn_cast<StructType>(end->getSourceElementType()) : nullptr;
    if (!type || type->isLiteral())
      continue;
    // Only the marks in flang's names are capitals.
    const auto [scope, name] = type->getName().rsplit('T');
    return mapper.getParent()->getNamedGlobal((scope + "EXdtX" + name).str());
  }
  return nullptr;
}

/// The index of the field that names a derived type, before the last; 0 if there is none.
unsigned type_field(const StructType &descriptor) {
  const unsigned field = descriptor.getNumElements() - 2;
  return field >= kDimensions && descriptor.getElementType(field)->isPointerTy() ? field : 0;
}

/// The index of a section is (last * extent + next) * extent ... + first, where flang has 1 for the
/// extent of a dimension with a plain subscript.
void mend_index(Value *index, const Descriptor &descriptor) {
  using namespace PatternMatch;
  Instruction *scaled = nullptr;
  for (unsigned dimension = 0;
       dimension + 1 < descriptor.rank() &&
       match(index, m_Add(m_CombineAnd(m_Instruction(scaled), m_Mul(m_Value(index), m_Value())),
                          m_Value()));
       ++dimension) {
    IRBuilder<> builder(scaled);
    scaled->setOperand(1, descriptor.load(builder, dimension, kExtent));
  }
}

} // namespace

void mend_mappers(Module &module) {
  for (CallInst *push : calls_to(module, "__tgt_push_mapper_component")) {
    Function &mapper = *push->getFunction();
    Value *data = push->getArgOperand(kBegin);
    auto *section = dyn_cast<GetElementPtrInst>(data);
    if (section)
      data = section->getPointerOperand();
    const Descriptor descriptor = descriptor_behind(data);
    if (section && descriptor)
      mend_index(section->getOperand(1), descriptor);
    GlobalVariable *own_type = type_information(mapper);
    if (!mapper.getName().contains("omp_default_mapper") || !own_type || !descriptor ||
        descriptor.address != push->getArgOperand(kBase) || type_field(*descriptor.type) == 0)
      continue;

    IRBuilder<> builder(push);
    Value *type = builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateStructGEP(descriptor.type, descriptor.address, type_field(*descriptor.type)));
    Instruction *if_own = nullptr;
    Instruction *if_other = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateLogicalAnd(builder.CreateIsNotNull(data),
                                                           builder.CreateICmpEQ(type, own_type)),
                                  push, &if_own, &if_other);
    push->moveBefore(if_other->getIterator());
    builder.SetInsertPoint(if_own);
    SmallVector<Value *> arguments(push->args());
    arguments.push_back(&mapper);
    call_runtime(builder, "__tgt_push_recursive_component", builder.getVoidTy(), arguments);
  }
}

} // namespace libtarget::compiler_plugin

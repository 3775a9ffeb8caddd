// Clang 22 works out the first element of a strided section, and then overwrites that address with
// a list of dimensions from which it cannot be found again. It also leaves that list on the stack,
// where a `nowait` construct may outlive it.
#include "openmp/section_abi.h"
#include "passes.h"

namespace libtarget::compiler_plugin {
namespace {

using openmp::Dimension;
using openmp::ExactSection;

/// Null unless the store is of a list of dimensions.
ArrayType *type_of_list(const StoreInst &store) {
  const auto *list = dyn_cast<AllocaInst>(store.getValueOperand());
  auto *array = list ? dyn_cast<ArrayType>(list->getAllocatedType()) : nullptr;
  const auto *element = array ? dyn_cast<StructType>(array->getElementType()) : nullptr;
  return element && element->hasName() && element->getName().starts_with("struct.descriptor_dim")
             ? array
             : nullptr;
}

/// What the item's slot held before `store`. Clang fills the slots in one basic block.
Value *overwritten_by(StoreInst &store) {
  const DataLayout &layout = store.getDataLayout();
  const auto slot_of = [&](const StoreInst &each) {
    APInt offset(64, 0);
    const Value *array =
        each.getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    return std::pair(array, offset.getZExtValue());
  };
  for (Instruction *earlier = store.getPrevNode(); earlier; earlier = earlier->getPrevNode()) {
    if (auto *other = dyn_cast<StoreInst>(earlier); other && slot_of(*other) == slot_of(store))
      return other->getValueOperand();
  }
  return nullptr;
}

void replace_list(StoreInst &store, uint64_t count, Value *first_element) {
  IRBuilder<> builder(&store);
  const uint64_t bytes = count * sizeof(Dimension);
  Value *section = call_runtime(builder, "malloc", builder.getPtrTy(),
                                {builder.getInt64(sizeof(ExactSection) + bytes)});
  const auto at = [&](uint64_t offset) {
    return builder.CreatePtrAdd(section, builder.getInt64(offset));
  };
  builder.CreateStore(first_element, at(offsetof(ExactSection, first_element)));
  builder.CreateStore(builder.getInt64(count), at(offsetof(ExactSection, dimension_count)));
  builder.CreateMemCpy(at(sizeof(ExactSection)), {}, store.getValueOperand(), {}, bytes);
  store.setOperand(0, at(openmp::kExactSectionTag));
}

} // namespace

void pass_exact_sections(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      auto *store = dyn_cast<StoreInst>(&instruction);
      const ArrayType *list = store ? type_of_list(*store) : nullptr;
      if (Value *first_element = list ? overwritten_by(*store) : nullptr)
        replace_list(*store, list->getNumElements(), first_element);
    }
  }
}

} // namespace libtarget::compiler_plugin

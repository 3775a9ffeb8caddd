#include "portable/parameters.h"

#include "portable/markers.h"
#include "support/ir.h"

#include <llvm/Analysis/ValueTracking.h>

namespace libtarget::codegen {
namespace {

/// One parameter of the source, which the ABI may have spread over two of the function's.
struct SourceParameter {
  SmallVector<Argument *, 2> pieces;
  Type *type = nullptr; ///< Set for a value that is passed as bytes.
  Align alignment;
};

bool is_from_clang(const Module &module) {
  const NamedMDNode *producers = module.getNamedMetadata("llvm.ident");
  return producers != nullptr && any_of(producers->operands(), [](const MDNode *producer) {
           return cast<MDString>(producer->getOperand(0))->getString().contains("clang");
         });
}

/// Clang's prologue stores the registers of a struct into its variable, at times through a
/// temporary that is then copied. Returns that variable, or null for an ordinary parameter.
AllocaInst *reassembled_struct(Argument &piece) {
  auto *store = piece.hasOneUse() ? dyn_cast<StoreInst>(piece.user_back()) : nullptr;
  if (store == nullptr || store->getValueOperand() != &piece)
    return nullptr;
  auto *variable = dyn_cast<AllocaInst>(getUnderlyingObject(store->getPointerOperand()));
  if (variable == nullptr)
    return nullptr;
  Instruction *next = store->getNextNode();
  if (isa<GetElementPtrInst>(next) && isa<StoreInst>(next->getNextNode()))
    next = next->getNextNode()->getNextNode(); // The second piece.
  const auto *type = dyn_cast<StructType>(variable->getAllocatedType());
  const auto *copy = dyn_cast<MemCpyInst>(next);
  if (copy != nullptr && copy->getSource() == variable && (type == nullptr || type->isLiteral()))
    variable = dyn_cast<AllocaInst>(copy->getDest());
  return variable != nullptr && variable->getAllocatedType()->isStructTy() ? variable : nullptr;
}

bool is_plain_number(const Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy(8) || type->isIntegerTy(16) ||
         type->isIntegerTy(32) || type->isIntegerTy(64);
}

SourceParameter describe(Argument &argument, const AllocaInst *variable) {
  const DataLayout &layout = argument.getParent()->getDataLayout();
  Type *type = argument.getType();
  if (variable != nullptr)
    type = variable->getAllocatedType();
  else if (argument.hasByValAttr())
    type = argument.getParamByValType();
  else if (type->isPointerTy() || is_plain_number(type))
    return {{&argument}};
  // Not the attribute's alignment, which is the stack slot's and more than the caller's value has.
  return {{&argument}, type, layout.getABITypeAlign(type)};
}

Expected<std::vector<SourceParameter>> source_parameters(Function &kernel) {
  const bool from_clang = is_from_clang(*kernel.getParent());
  std::vector<SourceParameter> parameters;
  const AllocaInst *previous = nullptr;
  bool previous_is_unexplained = false;
  for (Argument &argument : kernel.args()) {
    Type *type = argument.getType();
    if (!type->isSized() || type->isScalableTy() || argument.hasStructRetAttr() ||
        (type->isPointerTy() && type->getPointerAddressSpace() > 1))
      return invalid(blame(kernel) + " cannot take parameter " + Twine(argument.getArgNo()) +
                     ", of type '" + to_text(*type) + "'");
    const AllocaInst *variable = from_clang ? reassembled_struct(argument) : nullptr;
    // Clang marks every parameter `noundef` but the pieces of a struct. An unused one may lose it.
    const bool is_unexplained = from_clang && variable == nullptr && !argument.hasByValAttr() &&
                                !argument.hasAttribute(Attribute::NoUndef) && !argument.use_empty();
    if (is_unexplained && (previous_is_unexplained || type->isPointerTy()))
      return unsupported(blame(kernel) + " takes a small struct by value, whose layout was lost " +
                         "when the module was optimised; give it unoptimised, as from clang " +
                         "-Xclang -disable-llvm-passes");
    if (variable != nullptr && variable == previous)
      parameters.back().pieces.push_back(&argument);
    else
      parameters.push_back(describe(argument, variable));
    previous = variable;
    previous_is_unexplained = is_unexplained;
  }
  return parameters;
}

/// Copies the bytes at `source`, and appends what the old parameters held.
void unpack(IRBuilder<> &builder, const SourceParameter &parameter, Argument &source,
            std::vector<Value *> &values) {
  constexpr uint64_t kRegisterBytes = 8;
  const Argument &first = *parameter.pieces.front();
  const uint64_t size = source.getParent()->getDataLayout().getTypeAllocSize(parameter.type);
  AllocaInst *copy =
      builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), alignTo(size, kRegisterBytes)));
  copy->setAlignment(std::max(Align(16), first.getParamAlign().valueOrOne()));
  builder.CreateMemCpy(copy, copy->getAlign(), &source, parameter.alignment, size);
  if (first.hasByValAttr()) {
    values.push_back(copy);
    return;
  }
  for (const auto [index, piece] : enumerate(parameter.pieces)) {
    Value *address = builder.CreatePtrAdd(copy, builder.getInt64(index * kRegisterBytes));
    values.push_back(builder.CreateAlignedLoad(piece->getType(), address, Align(kRegisterBytes)));
  }
}

MaybeAlign access_alignment(const Use &use) {
  const auto natural = [&](Type *type, Align stated) {
    const DataLayout &layout = cast<Instruction>(use.getUser())->getDataLayout();
    return std::min(stated, layout.getABITypeAlign(type));
  };
  const User *user = use.getUser();
  if (const auto *load = dyn_cast<LoadInst>(user))
    return natural(load->getType(), load->getAlign());
  if (const auto *store = dyn_cast<StoreInst>(user); store != nullptr && use.getOperandNo() == 1)
    return natural(store->getValueOperand()->getType(), store->getAlign());
  if (const auto *update = dyn_cast<AtomicRMWInst>(user);
      update != nullptr && use.getOperandNo() == 0)
    return update->getAlign();
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(user);
      swap != nullptr && use.getOperandNo() == 0)
    return swap->getAlign();
  if (const auto *transfer = dyn_cast<MemIntrinsic>(user))
    return transfer->getParamAlign(use.getOperandNo());
  return std::nullopt;
}

/// What `pointer` must be aligned to. An access says no more about it than its offset preserves.
Align required_alignment(const Value &pointer, const DataLayout &layout,
                         SmallPtrSetImpl<const Value *> &seen) {
  Align required;
  if (!seen.insert(&pointer).second)
    return required;
  for (const Use &use : pointer.uses()) {
    Align needed = access_alignment(use).valueOrOne();
    const auto *call = dyn_cast<CallInst>(use.getUser());
    const Function *callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (const auto *step = dyn_cast<GEPOperator>(use.getUser()))
      needed =
          std::min(required_alignment(*step, layout, seen), step->getMaxPreservedAlignment(layout));
    else if (callee != nullptr && !callee->isDeclaration() &&
             use.getOperandNo() < callee->arg_size())
      needed = required_alignment(*callee->getArg(use.getOperandNo()), layout, seen);
    required = std::max(required, needed);
  }
  return required;
}

} // namespace

Expected<Function *> canonicalize_parameters(Function &kernel) {
  Expected<std::vector<SourceParameter>> parameters = source_parameters(kernel);
  if (!parameters)
    return parameters.takeError();
  LLVMContext &context = kernel.getContext();
  SmallVector<Type *> types;
  for (const SourceParameter &parameter : *parameters) {
    Type *type = parameter.pieces.front()->getType();
    const bool is_pointer = parameter.type != nullptr || type->isPointerTy();
    types.push_back(is_pointer ? PointerType::getUnqual(context) : type);
  }
  auto *type = FunctionType::get(Type::getVoidTy(context), types, false);
  return change_signature(kernel, type, [&](IRBuilder<> &builder, Function &changed) {
    std::vector<Value *> values;
    for (auto [parameter, argument] : zip(*parameters, changed.args())) {
      const Argument &first = *parameter.pieces.front();
      argument.setName(first.getName().split(".coerce").first);
      AttrBuilder attributes(context);
      attributes.addAttribute(Attribute::NoUndef);
      if (parameter.type != nullptr) {
        const uint64_t size = changed.getDataLayout().getTypeAllocSize(parameter.type);
        attributes.addByValAttr(ArrayType::get(builder.getInt8Ty(), size));
        attributes.addAlignmentAttr(parameter.alignment);
        unpack(builder, parameter, argument, values);
      } else if (first.getType()->isPointerTy()) {
        // `noalias` is dropped: it is false across a barrier, where other work-items write.
        attributes.addAlignmentAttr(first.getParamAlign());
        attributes.addDereferenceableAttr(first.getDereferenceableBytes());
        values.push_back(builder.CreateAddrSpaceCast(&argument, first.getType()));
      } else {
        values.push_back(&argument);
      }
      argument.addAttrs(attributes);
    }
    return values;
  });
}

Kernel signature_of(const Function &kernel) {
  const DataLayout &layout = kernel.getDataLayout();
  Kernel signature{kernel.getName().str(), {}};
  for (const Argument &argument : kernel.args()) {
    Parameter parameter{argument.getName().str(), false, 0, argument.getParamAlign().valueOrOne()};
    if (argument.hasByValAttr()) {
      parameter.size = layout.getTypeAllocSize(argument.getParamByValType());
    } else if (argument.getType()->isPointerTy()) {
      SmallPtrSet<const Value *, 16> seen;
      parameter.is_buffer = true;
      parameter.size = argument.getDereferenceableBytes();
      parameter.alignment =
          std::max(parameter.alignment, required_alignment(argument, layout, seen));
    } else {
      parameter.size = layout.getTypeAllocSize(argument.getType());
      parameter.alignment = layout.getABITypeAlign(argument.getType());
    }
    signature.parameters.push_back(std::move(parameter));
  }
  return signature;
}

} // namespace libtarget::codegen

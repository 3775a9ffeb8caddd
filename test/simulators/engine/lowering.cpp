#include "engine/lowering.h"

#include "device/failure.h"
#include "engine/block_order.h"

#include <bit>

namespace gpusim {
namespace {

LLVMAttributeRef parameter_attribute(Value function, unsigned index, const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, index + 1, attribute_kind(name));
}

bool holds_narrow_pointer(Type type, const Layout &layout) {
  if (is_pointer(type))
    return layout.bits_of(type) < 64;
  std::vector<Type> parts(LLVMGetNumContainedTypes(type));
  LLVMGetSubtypes(type, parts.data());
  for (Type part : parts)
    if (holds_narrow_pointer(part, layout))
      return true;
  return false;
}

} // namespace

void remove_attributes(Value value) {
  const bool is_call = LLVMIsACallInst(value) != nullptr;
  const unsigned parameters = is_call ? LLVMGetNumArgOperands(value) : LLVMCountParams(value);
  (is_call ? LLVMSetInstructionCallConv : LLVMSetFunctionCallConv)(value, LLVMCCallConv);
  // The function's own attributes have index -1, and its result's 0.
  for (unsigned index = LLVMAttributeFunctionIndex; index != parameters + 1; ++index) {
    std::vector<LLVMAttributeRef> attributes(
        (is_call ? LLVMGetCallSiteAttributeCount : LLVMGetAttributeCountAtIndex)(value, index));
    (is_call ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(value, index,
                                                                     attributes.data());
    for (LLVMAttributeRef attribute : attributes) {
      if (LLVMIsStringAttribute(attribute) == 0) {
        (is_call ? LLVMRemoveCallSiteEnumAttribute : LLVMRemoveEnumAttributeAtIndex)(
            value, index, LLVMGetEnumAttributeKind(attribute));
        continue;
      }
      unsigned size = 0;
      const char *key = LLVMGetStringAttributeKind(attribute, &size);
      (is_call ? LLVMRemoveCallSiteStringAttribute : LLVMRemoveStringAttributeAtIndex)(value, index,
                                                                                       key, size);
    }
  }
}

Lowering::Lowering(LLVMModuleRef module, Layout &layout, const Architecture &gpu,
                   std::list<Builtin> &builtins)
    : module_(module), layout_(layout), gpu_(gpu), builtins_(builtins),
      emit_(LLVMGetModuleContext(module), layout) {}

Value Lowering::add_entry(Value kernel, const KernelInfo &info) {
  if (LLVMCountParams(kernel) != info.parameters.size())
    throw Failure{Error::InvalidImage,
                  "the image and its IR disagree on the parameters of " + name_of(kernel)};
  LLVMContextRef context = LLVMGetModuleContext(module_);
  Value entry =
      LLVMAddFunction(module_, "", LLVMFunctionType(LLVMVoidTypeInContext(context), nullptr, 0, 0));
  LLVMPositionBuilderAtEnd(emit_.builder, LLVMAppendBasicBlockInContext(context, entry, ""));
  std::vector<Value> arguments;
  for (unsigned index = 0; index < info.parameters.size(); ++index) {
    Type type = LLVMTypeOf(LLVMGetParam(kernel, index));
    Value address =
        emit_.word(kArgumentWindow + kDispatchPacketSize + info.parameters[index].offset);
    const bool is_in_memory = parameter_attribute(kernel, index, "byval") != nullptr ||
                              parameter_attribute(kernel, index, "byref") != nullptr;
    arguments.push_back(is_in_memory ? emit_.from_word(address, type) : emit_.load(type, address));
  }
  LLVMBuildCall2(emit_.builder, LLVMGlobalGetValueType(kernel), kernel, arguments.data(),
                 arguments.size(), "");
  LLVMBuildRetVoid(emit_.builder);
  entries_.insert(entry);
  return entry;
}

void Lowering::lower_functions() {
  find_convergent_functions();
  for (Value function : functions_of(module_))
    if (is_defined(function) && !entries_.contains(function))
      lower_function(function);
}

void Lowering::lower_function(Value function) {
  std::vector<Value> instructions;
  for (BasicBlock block : gather(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock))
    for (Value instruction : instructions_of(block))
      instructions.push_back(instruction);
  if (convergent_.contains(function))
    mark_positions(BlockOrder(function));
  begin_function(function);
  for (Value instruction : instructions)
    lower_instruction(instruction);
  remove_attributes(function);
}

void Lowering::begin_function(Value function) {
  emit_.move_before(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
  words_ = LLVMBuildAlloca(emit_.builder, LLVMArrayType2(emit_.word_type, kMostWords), "");
  frame_ = emit_.call(hooks::enter_function);
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) != 0)
    variadic_arguments_ = emit_.call(hooks::variadic_arguments);
  for (unsigned index = 0; index < LLVMCountParams(function); ++index) {
    LLVMAttributeRef by_value = parameter_attribute(function, index, "byval");
    if (by_value == nullptr)
      continue;
    Value parameter = LLVMGetParam(function, index);
    LLVMAttributeRef alignment = parameter_attribute(function, index, "align");
    Value size = emit_.word(layout_.size_of(LLVMGetTypeAttributeValue(by_value)));
    Value copy = emit_.call(
        hooks::allocate, {size, emit_.word(alignment ? LLVMGetEnumAttributeValue(alignment) : 16)});
    LLVMReplaceAllUsesWith(parameter, emit_.from_word(copy, LLVMTypeOf(parameter)));
    emit_.call(hooks::copy, {copy, emit_.to_word(parameter), size});
  }
}

void Lowering::lower_instruction(Value instruction) {
  const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  const unsigned values = operand_count(instruction) - (opcode == LLVMCall ? 1 : 0);
  for (unsigned index = 0; index < values; ++index)
    if (Value operand = LLVMGetOperand(instruction, index); LLVMIsAConstant(operand) != nullptr)
      LLVMSetOperand(instruction, index, layout_.resolve(operand));

  emit_.move_before(instruction);
  Type type = LLVMTypeOf(instruction);
  const auto operand = [&](unsigned index) { return LLVMGetOperand(instruction, index); };
  switch (opcode) {
  case LLVMLoad:
    return lower_access(instruction, 0, type, 0);
  case LLVMStore:
    return lower_access(instruction, 1, LLVMTypeOf(operand(0)), hooks::kWrites);
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    return lower_access(instruction, 0, LLVMTypeOf(operand(1)),
                        hooks::kWrites | hooks::kIsAtomicUpdate);
  case LLVMAlloca:
    return lower_alloca(instruction);
  case LLVMGetElementPtr:
    return lower_element_pointer(instruction);
  case LLVMAddrSpaceCast:
    return replace(instruction, emit_.cast_space(operand(0), type));
  case LLVMSDiv:
  case LLVMSRem:
    return guard_division(instruction, true);
  case LLVMUDiv:
  case LLVMURem:
    return guard_division(instruction, false);
  case LLVMCall:
    return lower_call(instruction);
  case LLVMVAArg:
    return refuse(instruction, "the va_arg instruction");
  case LLVMRet:
    emit_.call(hooks::leave_frame, {frame_});
    return;
  case LLVMUnreachable:
    emit_.call(hooks::unreachable);
    return;
  default:
    return;
  }
}

void Lowering::lower_access(Value instruction, unsigned pointer_index, Type type, uint64_t flags) {
  const bool is_plain = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
  const bool is_narrow = holds_narrow_pointer(type, layout_);
  if (is_narrow && (!is_plain || !is_pointer(type)))
    return refuse(instruction, "a 32-bit pointer in an aggregate or an atomic update");
  const bool is_atomic = !is_plain || LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic;
  if (is_atomic || LLVMGetVolatile(instruction) != 0)
    flags |= hooks::kPolls;
  // AMD's GPUs take misaligned addresses, except in atomics. NVIDIA's back end may merge an access
  // with its neighbours, up to the promised alignment and 16 bytes, and the hardware then faults.
  const uint64_t size = layout_.stored_size_of(type);
  const uint64_t widest = !gpu_.is_amd ? 16 : is_atomic ? std::bit_floor(size) : 1;
  const uint64_t alignment = std::min<uint64_t>(LLVMGetAlignment(instruction), widest);
  Value pointer = LLVMGetOperand(instruction, pointer_index);
  Value bytes =
      emit_.call(hooks::access, {emit_.bits_of(pointer), emit_.word(space_of(pointer)),
                                 emit_.word(size), emit_.word(alignment), emit_.word(flags)});
  LLVMSetOperand(instruction, pointer_index, emit_.host_pointer(bytes));
  LLVMSetAlignment(instruction, is_atomic ? size : 1);
  if (is_narrow)
    narrow_pointer_access(instruction, type);
}

void Lowering::narrow_pointer_access(Value instruction, Type type) {
  Type integer = emit_.integer_like(type);
  Value first = LLVMGetOperand(instruction, 0);
  if (LLVMIsAStoreInst(instruction) != nullptr)
    LLVMSetOperand(instruction, 0, LLVMBuildPtrToInt(emit_.builder, first, integer, ""));
  else
    replace(instruction, emit_.from_bits(LLVMBuildLoad2(emit_.builder, integer, first, ""), type));
}

void Lowering::lower_alloca(Value instruction) {
  Value size = LLVMBuildMul(emit_.builder, emit_.bits_of(LLVMGetOperand(instruction, 0)),
                            emit_.word(layout_.size_of(LLVMGetAllocatedType(instruction))), "");
  Value address = emit_.call(hooks::allocate, {size, emit_.word(LLVMGetAlignment(instruction))});
  replace(instruction, emit_.from_word(address, LLVMTypeOf(instruction)));
}

void Lowering::lower_element_pointer(Value instruction) {
  if (!is_pointer(LLVMTypeOf(instruction)))
    return;
  const Layout::Offset offset = layout_.offset_of(instruction);
  Value address = emit_.bits_of(LLVMGetOperand(instruction, 0));
  if (offset.constant != 0)
    address = LLVMBuildAdd(emit_.builder, address, emit_.word(offset.constant), "");
  for (const auto &[index, stride] : offset.scaled) {
    Value wide = LLVMBuildIntCast2(emit_.builder, index, emit_.word_type, 1, "");
    Value bytes = LLVMBuildMul(emit_.builder, wide, emit_.word(stride), "");
    address = LLVMBuildAdd(emit_.builder, address, bytes, "");
  }
  replace(instruction, emit_.from_bits(address, LLVMTypeOf(instruction)));
}

/// Where the host would trap, a GPU goes on with some value.
void Lowering::guard_division(Value instruction, bool is_signed) {
  LLVMBuilderRef builder = emit_.builder;
  Value dividend = LLVMGetOperand(instruction, 0);
  Value divisor = LLVMGetOperand(instruction, 1);
  Value minus_one = LLVMConstAllOnes(LLVMTypeOf(divisor));
  Value traps = LLVMBuildIsNull(builder, divisor, "");
  if (is_signed) {
    // Only 0 and the least integer are their own negation, and both are the same divided by 1.
    Value is_least =
        LLVMBuildICmp(builder, LLVMIntEQ, dividend, LLVMBuildNeg(builder, dividend, ""), "");
    Value negates = LLVMBuildICmp(builder, LLVMIntEQ, divisor, minus_one, "");
    traps = LLVMBuildOr(builder, traps, LLVMBuildAnd(builder, is_least, negates, ""), "");
  }
  LLVMSetOperand(instruction, 1,
                 LLVMBuildSelect(builder, traps, LLVMConstNeg(minus_one), divisor, ""));
}

} // namespace gpusim

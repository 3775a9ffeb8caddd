// Builds the IR through which lowered GPU code calls the simulator.
#pragma once

#include "engine/addresses.h"
#include "engine/builtins.h"
#include "engine/hooks.h"
#include "engine/layout.h"

namespace gpusim {

class Emitter {
public:
  Emitter(LLVMContextRef context, const Layout &layout)
      : builder(LLVMCreateBuilderInContext(context)), word_type(LLVMInt64TypeInContext(context)),
        pointer_type(LLVMPointerTypeInContext(context, 0)), layout_(layout) {}
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;
  ~Emitter() { LLVMDisposeBuilder(builder); }

  void move_before(Value instruction) const { LLVMPositionBuilderBefore(builder, instruction); }
  Value word(uint64_t value) const { return LLVMConstInt(word_type, value, 0); }
  Value host_pointer(Value address) const {
    return LLVMBuildIntToPtr(builder, address, pointer_type, "");
  }

  /// The JIT runs in this process, so a hook needs no symbol.
  template <class Hook> Value call(Hook *hook, std::vector<Value> words = {}) const {
    std::vector<Type> types(words.size(), word_type);
    return LLVMBuildCall2(builder, LLVMFunctionType(word_type, types.data(), types.size(), 0),
                          host_pointer(word(reinterpret_cast<uint64_t>(hook))), words.data(),
                          words.size(), "");
  }

  bool fits_word(Type type) const {
    return LLVMTypeIsSized(type) != 0 && !is_a(type, LLVMStructTypeKind) &&
           !is_a(type, LLVMArrayTypeKind) && layout_.bits_of(type) <= 64;
  }

  Value bits_of(Value value) const {
    if (is_pointer(LLVMTypeOf(value)))
      return LLVMBuildPtrToInt(builder, value, word_type, "");
    value = LLVMBuildBitCast(builder, value, integer_like(LLVMTypeOf(value)), "");
    return LLVMBuildZExtOrBitCast(builder, value, word_type, "");
  }

  /// The host gives every pointer 64 bits, of which AMD's narrow ones must use only their own.
  Value from_bits(Value bits, Type type) const {
    bits = LLVMBuildTruncOrBitCast(builder, bits, integer_like(type), "");
    return is_pointer(type) ? LLVMBuildIntToPtr(builder, bits, type, "")
                            : LLVMBuildBitCast(builder, bits, type, "");
  }

  /// As `bits_of`, but a pointer becomes a generic address.
  Value to_word(Value value) const {
    if (!is_pointer(LLVMTypeOf(value)) || !has_window(space_of(value)))
      return bits_of(value);
    return call(hooks::cast, {bits_of(value), word(space_of(value)), word(kGenericSpace)});
  }

  Value from_word(Value bits, Type type) const {
    if (is_pointer(type) && has_window(LLVMGetPointerAddressSpace(type)))
      bits = call(hooks::cast, {bits, word(kGenericSpace), word(LLVMGetPointerAddressSpace(type))});
    return from_bits(bits, type);
  }

  /// Of a pointer, or of a vector of them.
  Value cast_space(Value value, Type type) const {
    if (is_pointer(type))
      return from_word(to_word(value), type);
    Value lanes = LLVMGetPoison(type);
    for (unsigned index = 0; index < LLVMGetVectorSize(type); ++index) {
      Value lane = LLVMBuildExtractElement(builder, value, word(index), "");
      lanes = LLVMBuildInsertElement(builder, lanes, cast_space(lane, LLVMGetElementType(type)),
                                     word(index), "");
    }
    return lanes;
  }

  Type integer_like(Type type) const {
    return LLVMIntTypeInContext(LLVMGetTypeContext(type), layout_.bits_of(type));
  }

  Value load(Type type, Value address) const {
    Value value = LLVMBuildLoad2(builder, is_pointer(type) ? integer_like(type) : type,
                                 access(address, type, 0), "");
    LLVMSetAlignment(value, 1);
    return is_pointer(type) ? from_bits(value, type) : value;
  }

  void store(Value value, Value address) const {
    Value place = access(address, LLVMTypeOf(value), hooks::kWrites);
    if (is_pointer(LLVMTypeOf(value)))
      value = LLVMBuildPtrToInt(builder, value, integer_like(LLVMTypeOf(value)), "");
    LLVMSetAlignment(LLVMBuildStore(builder, value, place), 1);
  }

  LLVMBuilderRef builder;
  Type word_type;
  Type pointer_type;

private:
  Value access(Value address, Type type, uint64_t flags) const {
    return host_pointer(
        call(hooks::access, {address, word(kGenericSpace), word(layout_.stored_size_of(type)),
                             word(1), word(flags)}));
  }

  const Layout &layout_;
};

inline void replace(Value instruction, Value value) {
  if (value != nullptr)
    LLVMReplaceAllUsesWith(instruction, value);
  LLVMInstructionEraseFromParent(instruction);
}

} // namespace gpusim

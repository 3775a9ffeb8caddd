// Conveniences over LLVM's C API, which compiles in a fraction of the time of the C++ one.
#pragma once

#include <llvm-c/Core.h>
#include <string>
#include <vector>

namespace gpusim {

using Value = LLVMValueRef;
using Type = LLVMTypeRef;
using BasicBlock = LLVMBasicBlockRef;

/// A copy of one of LLVM's lists, which may then change.
template <class Item> std::vector<Item> gather(Item first, Item (*next)(Item)) {
  std::vector<Item> items;
  for (Item item = first; item != nullptr; item = next(item))
    items.push_back(item);
  return items;
}

inline std::vector<Value> functions_of(LLVMModuleRef module) {
  return gather(LLVMGetFirstFunction(module), LLVMGetNextFunction);
}

inline std::vector<Value> variables_of(LLVMModuleRef module) {
  return gather(LLVMGetFirstGlobal(module), LLVMGetNextGlobal);
}

inline std::vector<Value> instructions_of(BasicBlock block) {
  return gather(LLVMGetFirstInstruction(block), LLVMGetNextInstruction);
}

inline std::string name_of(Value value) {
  size_t size = 0;
  const char *name = LLVMGetValueName2(value, &size);
  return {name, size};
}

inline std::string take_message(char *message) {
  std::string text = message != nullptr ? message : "";
  LLVMDisposeMessage(message);
  return text;
}

inline bool is_a(Type type, LLVMTypeKind kind) { return LLVMGetTypeKind(type) == kind; }
inline bool is_pointer(Type type) { return is_a(type, LLVMPointerTypeKind); }
inline bool is_defined(Value global) { return LLVMIsDeclaration(global) == 0; }
inline unsigned space_of(Value pointer) { return LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)); }
inline unsigned operand_count(Value value) { return LLVMGetNumOperands(value); }

inline unsigned attribute_kind(const std::string &name) {
  return LLVMGetEnumAttributeKindForName(name.data(), name.size());
}

} // namespace gpusim

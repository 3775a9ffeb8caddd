// Where a module's variables and functions lie, by the GPU's data layout.
#pragma once

#include "device/memory.h"
#include "engine/ir.h"

#include <llvm-c/Target.h>

namespace gpusim {

class Layout {
public:
  Layout(LLVMModuleRef module, bool for_amd, Memory &memory, int device);
  Layout(const Layout &) = delete;
  Layout &operator=(const Layout &) = delete;
  ~Layout();

  /// Gives each variable its memory and its first value.
  void place_variables();

  uint64_t size_of(Type type) const { return LLVMABISizeOfType(data_, type); }
  uint64_t stored_size_of(Type type) const { return LLVMStoreSizeOfType(data_, type); }
  uint64_t bits_of(Type type) const { return LLVMSizeOfTypeInBits(data_, type); }
  uint64_t alignment_of(Type type) const { return LLVMABIAlignmentOfType(data_, type); }
  /// Keeps the bits that a pointer or an integer of this type has.
  uint64_t truncate(uint64_t value, Type type) const;

  /// A getelementptr adds a constant, and each of its other indices times a stride.
  struct Offset {
    uint64_t constant = 0;
    std::vector<std::pair<Value, uint64_t>> scaled;
  };
  Offset offset_of(Value element_pointer) const;

  /// The same constant, with numbers in place of the addresses in it.
  Value resolve(Value constant);

  const bool is_amd;
  std::vector<Value> functions; ///< Those whose address was taken, in the code window's order.
  std::map<std::string, Block> variables;
  uint64_t shared_bytes = 0;

private:
  void place_shared_variables();
  void place_list(const std::string &name, const char *list);
  Block allocate(uint64_t size, uint64_t alignment = 0);
  uint64_t address_of(Value global);
  uint64_t evaluate(Value constant);
  uint64_t evaluate_expression(Value expression);
  void write(char *bytes, Value constant);

  LLVMModuleRef module_;
  LLVMTargetDataRef data_;
  Memory &memory_;
  int device_;
  std::map<Value, uint64_t> addresses_;
  std::vector<uint64_t> blocks_;
};

} // namespace gpusim

// Turns GPU IR into IR that the host can run, with the GPU's meaning.
//
// Pointers become numbers in the simulated address space, which `hooks::access` translates at each
// use. Offsets are worked out by the GPU's data layout before the host's takes its place.
#pragma once

#include "engine/emitter.h"
#include "image/image.h"

#include <list>

namespace gpusim {

class BlockOrder;

class Lowering {
public:
  /// The code calls what this adds to `builtins`.
  Lowering(LLVMModuleRef module, Layout &layout, const Architecture &gpu,
           std::list<Builtin> &builtins);

  void lower_functions();
  /// Adds a function without parameters that calls `kernel` with what is in the argument window.
  Value add_entry(Value kernel, const KernelInfo &info);

private:
  // lowering.cpp
  void lower_function(Value function);
  void begin_function(Value function);
  void lower_instruction(Value instruction);
  void lower_access(Value instruction, unsigned pointer_index, Type type, uint64_t flags);
  void narrow_pointer_access(Value instruction, Type type);
  void lower_alloca(Value instruction);
  void lower_element_pointer(Value instruction);
  void guard_division(Value instruction, bool is_signed);

  // lowering_calls.cpp
  Builtin builtin_for(Value call) const;
  bool needs_convergence(Value instruction) const;
  void find_convergent_functions();
  void mark_positions(const BlockOrder &order);
  void mark_way_back(BasicBlock block, BasicBlock header, uint64_t position);
  void lower_call(Value call);
  void call_builtin(Value call, const Builtin &builtin);
  Value invoke(const Builtin &builtin);
  Value word_slot(unsigned index) const;
  void pack_variadic_arguments(Value call);
  /// Replaces the instruction with a fault, so that it matters only if it is reached.
  void refuse(Value instruction, const std::string &what);

  LLVMModuleRef module_;
  Layout &layout_;
  const Architecture &gpu_;
  std::list<Builtin> &builtins_;
  Emitter emit_;
  std::set<Value> entries_;
  std::set<Value> convergent_; ///< The functions from which `meet_active` may be reached.

  // Of the function that is being lowered.
  Value frame_ = nullptr;
  Value words_ = nullptr;
  Value variadic_arguments_ = nullptr;
};

/// Of a function or a call. They describe the GPU's memory and calling convention.
void remove_attributes(Value value);

} // namespace gpusim

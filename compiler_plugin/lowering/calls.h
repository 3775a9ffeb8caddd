/// The calls of a linked image, in which every function that a pointer may hold is known.
#pragma once

#include "ir.h"

#include <llvm/ADT/MapVector.h>

namespace libtarget::compiler_plugin {

class Calls {
public:
  using Functions = SetVector<Function *>;

  explicit Calls(Module &module);

  /// The defined functions that the call may go to.
  SmallVector<Function *> targets_of(const CallBase &call) const;
  const Functions &callees_of(Function &function) const { return callees_.find(&function)->second; }
  /// Those that `function` calls, those that they call, and so forth.
  Functions below(Function &function) const;
  /// Adds every function from which one of `functions` may be reached.
  Functions with_callers(Functions functions) const;
  bool is_recursive(Function &function) const { return below(function).contains(&function); }

private:
  SmallVector<Function *> address_taken_;
  MapVector<Function *, Functions> callees_;
  DenseMap<Function *, Functions> callers_;
};

/// The defined functions with an instruction that `is_wanted`.
Calls::Functions functions_with(Module &module, function_ref<bool(Instruction &)> is_wanted);

/// Gathers its variables of a fixed size at its start, and gives the instruction after them.
Instruction &after_variables(Function &function);

} // namespace libtarget::compiler_plugin

/// LLVM 22's OpenMP optimiser takes the value that a recursive call returns for the caller's own
/// value of the same name: `up == i ? up : root(up)` becomes `up`. Flang's code suffers too.
#pragma once

#include "ir.h"

namespace libtarget::compiler_plugin {

/// Passes what each function in a cycle of calls returns, and what it gets from the others, through
/// an undefined function. Runs on a device's module before the optimiser.
void hide_recursive_results(Module &module);

/// Undoes that, after the optimiser. Returns the functions that it has changed.
SmallVector<Function *> reveal_recursive_results(Module &module);

} // namespace libtarget::compiler_plugin

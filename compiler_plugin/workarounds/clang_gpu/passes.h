/// Workarounds for faults in the GPU code of clang 22, and of the parts of LLVM that flang shares.
#pragma once

#include "ir.h"

namespace libtarget::compiler_plugin {

/// Runs on a GPU's module as clang left it.
void mend_clang_gpu_code(Module &module);

/// Runs on a GPU's module from either compiler, after the optimiser.
void forget_argument_effects(Module &module);

/// Moves the variables of each `copyprivate` clause to where other threads reach them.
void share_copyprivate_variables(Module &module);

/// Likewise those of flang's serial code that a parallel region may use.
void share_serial_variables(Module &module);

} // namespace libtarget::compiler_plugin

/// The plugin's passes. Each takes a GPU's module as its front end left it.
#pragma once

#include "ir.h"

namespace libtarget::compiler_plugin {

/// Starts a team in constructors, destructors and bare kernels that may need one.
void start_missing_teams(Module &module);

/// Moves the variables of each `copyprivate` clause to where other threads reach them.
void share_copyprivate_variables(Module &module);

/// Likewise those of flang's serial code that a parallel region may use.
void share_serial_variables(Module &module);

/// Gives flang's kernels and regions what clang's have.
void complete_flang_kernels(Module &module);

/// Turns each loop that flang hands to the runtime into one that calls its body.
void expand_flang_loops(Module &module);

/// Makes the reductions of arrays right.
void mend_flang_reductions(Module &module);

/// Turns flang's calls of the C library, and the intrinsics that need it, into the vendor's.
void call_vendor_maths(Module &module);

} // namespace libtarget::compiler_plugin

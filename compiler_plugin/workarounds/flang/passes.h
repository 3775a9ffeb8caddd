/// Workarounds for faults of flang 22.
#pragma once

#include "ir.h"

namespace libtarget::compiler_plugin {

/// Runs on each module, the host's too, as flang left it.
void mend_flang_code(Module &module);

/// Leaves nothing of an NVIDIA module but its bitcode, in a comment for ptxas.sh.
void smuggle_bitcode(Module &module);

/// Gives flang's kernels and regions what clang's have.
void complete_flang_kernels(Module &module);

/// Turns each loop that flang hands to the runtime into one that calls its body.
void expand_flang_loops(Module &module);

/// Makes the reductions of arrays right.
void mend_flang_reductions(Module &module);

/// Turns flang's calls of the C library, and the intrinsics that need it, into the vendor's.
void call_vendor_maths(Module &module);

} // namespace libtarget::compiler_plugin

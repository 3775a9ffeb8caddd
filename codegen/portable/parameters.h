// Kernel parameters, and the signature that they give.
#pragma once

#include "portable/interface.h"

namespace libtarget::codegen {

/// Leaves the kernel with one parameter for each in its source: a pointer for a buffer, a number of
/// 1, 2, 4 or 8 bytes, or `byval` bytes for any other value. Needs the front end's own IR, where
/// the structs that the x86-64 ABI takes apart can still be recognised.
Expected<Function *> canonicalize_parameters(Function &kernel);

/// Takes a canonical kernel. Buffers' alignments come from the accesses that are plain to see, so
/// variables should be in registers by now.
Kernel signature_of(const Function &kernel);

} // namespace libtarget::codegen

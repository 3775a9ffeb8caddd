// What a launch is checked against.
#pragma once

#include "portable/interface.h"

namespace libtarget::codegen {

/// Takes a canonical kernel. Buffers' alignments come from the accesses that are plain to see, so
/// variables should be in registers by now.
Kernel signature_of(const Function &kernel);

} // namespace libtarget::codegen

/// Keeps apart the kernels and device variables that have one name in several libraries.
///
/// The dynamic loader binds every use of `tgt_kernel_NAME` to its first definition in the process.
/// Protected visibility would stop that, but no linker could then give a program its copy of a
/// library's handle, which GCC's code and all code without -fPIC needs.
#pragma once

#include "support/loaded_object.h"
#include "support/status.h"

namespace libtarget {

/// Points the library's references to the handles that it defines back at those, as -Bsymbolic
/// would have. Call it before the library's own code runs.
Status bind_own_handles(const LoadedObject &library);

} // namespace libtarget

/// What a GPU's code needs in order to run on the device runtime, whatever the compiler's faults.
#pragma once

#include "ir.h"

namespace libtarget::compiler_plugin {

/// Runs on a GPU's module once the workarounds have.
void lower_for_gpu(Module &module);

/// Runs on a GPU's module after the compiler's optimiser.
void finish_for_gpu(Module &module);

/// Runs on a whole image, with the device runtime in it, after the link's optimiser.
void finish_image(Module &module);

/// Starts a team in constructors, destructors and bare kernels that may need one.
void start_missing_teams(Module &module);

// The steps of `finish_image`. Each one's file gives its reason.

void add_startup_kernels(Module &module);
void check_stacks(Module &module);
void let_lanes_wait(Module &module);

} // namespace libtarget::compiler_plugin

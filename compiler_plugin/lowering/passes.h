/// What a device's code needs or gains from this project, whatever the compiler's faults.
#pragma once

#include "ir.h"

#include <llvm/IR/PassManager.h>

namespace libtarget::compiler_plugin {

/// Makes one grid-stride loop of clang's `distribute parallel for`, as clang left it.
void fuse_combined_loops(Module &module);

/// Starts a team in constructors, destructors and bare kernels that may need one.
void start_missing_teams(Module &module);

/// Tells the host's runtime which kernels nothing can hold up, before the device runtime is
/// inlined.
void mark_waitless_kernels(Module &module);

/// Runs at the link, after all that looks at a region's body. The runtime calls these instead.
void add_region_entries(Module &module);

// These run on a host device's code, before and after the vectorisers.

void keep_loop_bounds_private(Module &module);
/// Returns whether it changed anything.
bool split_into_rows(Function &function, FunctionAnalysisManager &analyses);
void offer_host_maths(Module &module, FunctionAnalysisManager &analyses);
void define_host_maths(Module &module, FunctionAnalysisManager &analyses);

// These run on a whole image, after the link's optimiser. Each one's file gives its reason.

void add_startup_kernels(Module &module);
void check_stacks(Module &module);
void drop_final_barriers(Module &module);
void shape_strided_counters(Module &module);
void let_lanes_wait(Module &module);
void rejoin_dead_ends(Module &module);
void check_for_exit(Module &module);
void name_driver_heap(Module &module);

} // namespace libtarget::compiler_plugin

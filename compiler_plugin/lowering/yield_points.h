/// The places where a lane of an AMD wave may be waiting for another lane of the same wave.
#pragma once

#include "ir.h"

namespace libtarget::compiler_plugin {

/// Whether it may show that another thread has set a flag or released a lock. A counter's
/// `fetch_add` is no such thing.
bool may_poll(const Instruction &instruction);

/// Whether it is the assembly that `yield` in the device runtime's amdgpu.h leaves.
bool is_yield_point(Instruction &instruction);

/// Marks the program's own spin loops too. If then only `critical` has yield points, whose lanes
/// take turns as it is, this removes them and returns false.
bool prepare_yield_points(Module &module);

} // namespace libtarget::compiler_plugin

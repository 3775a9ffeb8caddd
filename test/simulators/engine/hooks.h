// What lowered GPU code calls for memory, its stack and calls. All take and return 64 bits.
#pragma once

#include "engine/builtins.h"

namespace gpusim::hooks {

// Flags of an access.
constexpr uint64_t kWrites = 1;
constexpr uint64_t kPolls = 2; ///< Atomic or volatile, so perhaps in a loop that waits for others.
constexpr uint64_t kIsAtomicUpdate = 4;

/// Where the host keeps these bytes. Faults unless the work-item may reach them all.
char *access(uint64_t address, uint64_t space, uint64_t size, uint64_t alignment, uint64_t flags);
uint64_t cast(uint64_t address, uint64_t from, uint64_t to);

/// Returns what `leave_frame` needs to free what `allocate` gives from now on.
uint64_t enter_frame();
/// The same, for a call, which takes some stack even if it has no variables.
uint64_t enter_function();
void leave_frame(uint64_t frame);
/// Gives a generic address in private memory.
uint64_t allocate(uint64_t size, uint64_t alignment);
void copy(uint64_t to, uint64_t from, uint64_t size);

void push_position(uint64_t position);
void pop_position();
/// Keeps lanes from starting a loop's next iteration while others are still in this one.
/// Does nothing for position 0.
void end_iteration(uint64_t position);

void *find_function(uint64_t address);
void pass_variadic_arguments(uint64_t address);
uint64_t variadic_arguments();
uint64_t run_builtin(const Builtin *builtin, Words words);
void unreachable();

} // namespace gpusim::hooks

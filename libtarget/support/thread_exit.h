#pragma once

namespace libtarget {

/// Calls `action(argument)` when this thread ends, after its thread-local destructors, which may
/// therefore still use the runtime. Not called for the thread that ends the process.
void at_thread_exit(void *argument, void (*action)(void *));

} // namespace libtarget

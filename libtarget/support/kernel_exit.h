/// `exit` in a GPU's kernel. No driver can end a kernel and go on, so it keeps waiting for the host
/// while another thread runs the exit handlers.
#pragma once

#include <chrono>
#include <string_view>

namespace libtarget {

/// Nothing tells whether a kernel that an exit handler waits for will ever end.
constexpr std::chrono::seconds kExitPatience{30};

/// Ends the process with a warning, once that time has passed.
[[noreturn]] void give_up_exit(int status, std::string_view reason);

/// Only the first call's status counts. Returns if a driver cannot shut down while a kernel runs,
/// and the kernel must then be told to end.
void exit_for_kernel(int status);
void release_exiting_kernels();
/// Whether `exit_for_kernel` has returned on this thread.
bool has_released_a_kernel();

bool is_exiting_for_kernel();

/// Whether this is the thread that runs those handlers.
bool runs_kernel_exit();

/// Ends the process with the kernel's status, short of the remaining handlers.
[[noreturn]] void cut_kernel_exit_short();

} // namespace libtarget

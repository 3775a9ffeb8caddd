// The lock on LLVM's process-wide options.
#pragma once

#include "support/common.h"

namespace libtarget::codegen {

/// Waits until LLVM's options are the process's own plus `options`, and keeps them so. A thread
/// that holds the lock may take it again, with the same options or with none.
Error lock_llvm_options(std::vector<std::string> options);

/// Does nothing if this thread does not hold the lock.
void unlock_llvm_options();

} // namespace libtarget::codegen

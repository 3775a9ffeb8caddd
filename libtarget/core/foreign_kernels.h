/// Kernels made of functions that other code has compiled and loaded.
#pragma once

#include "core/device.h"

namespace libtarget {

/// The handle has a copy of `signature`, and launches on `device` alone.
Result<const tgt_kernel *> wrap_kernel(Device &device, void *function, const tgt_kernel &signature);
/// Waits for the device's streams first.
Status release_wrapped_kernel(const tgt_kernel *handle);

/// For an address that the device's own cache lacks. A wrapped kernel is found without a lock; any
/// other is the registry's to find.
Result<const Kernel *> find_uncached_kernel(Device &device, const void *address);

} // namespace libtarget

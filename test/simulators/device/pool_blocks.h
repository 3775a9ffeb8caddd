// The blocks that a pool has cut from the driver's allocations. Guarded by the driver's lock.
#pragma once

#include "device/memory.h"

namespace gpusim {

/// From the first of these on, kernels reach only those blocks of `allocation` that are in use.
void describe_pool_block(const Block &allocation, uint64_t address, uint64_t size, bool is_in_use);
void forget_pool_blocks(const Block &allocation);

/// The part of `allocation` in which a kernel may use `address`. It holds `address` only if any is.
Block usable_part(const Block &allocation, uint64_t address);

} // namespace gpusim

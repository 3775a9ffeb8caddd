#pragma once

#include "mapping/region.h"

namespace libtarget::openmp {

/// Makes the device's copy of the `firstprivate` aggregate that is the region's item `index`, adds
/// its block to `blocks`, and returns the address that the kernel is to get.
Result<void *> make_private_copy(Queue queue, const Region &region, size_t index,
                                 ScratchVector<Block> &blocks);

} // namespace libtarget::openmp

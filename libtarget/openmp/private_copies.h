#pragma once

#include "mapping/region.h"

namespace libtarget::openmp {

/// Makes the device's copy of a `firstprivate` aggregate, adds its block to `blocks`, and returns
/// the address that the kernel is to get. `pointee` is for a pointer that is to be translated.
Result<void *> make_private_copy(Queue queue, const MapItem &item, void *pointee,
                                 ScratchVector<Block> &blocks);

} // namespace libtarget::openmp

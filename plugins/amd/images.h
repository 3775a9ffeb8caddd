/// Which code objects a device runs.
#pragma once

#include "gpu/driver.h"

namespace libtarget::amd {

bool accepts_image(const tgt_image &image);
/// 0 if the device cannot run the image. Code for its very processor beats generic code, and code
/// for its very setting of `xnack` or `sramecc` beats code for either.
uint32_t rank_image(const gpu::DeviceDescription &device, const tgt_image &image);

} // namespace libtarget::amd

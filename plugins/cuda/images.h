/// Which cubins and PTX a device runs.
#pragma once

#include "gpu/driver.h"

namespace libtarget::cuda {

bool accepts_image(const tgt_image &image);
/// 0 if the device cannot run the image. A cubin beats PTX, and a newer architecture an older one.
uint32_t rank_image(const gpu::DeviceDescription &device, const tgt_image &image);

} // namespace libtarget::cuda

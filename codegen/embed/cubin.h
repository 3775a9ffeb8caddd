// What a cubin says about itself.
#pragma once

#include "embed/image_kernel.h"

#include <llvm/Object/ELFObjectFile.h>

namespace libtarget::codegen {

/// Like "sm_90a".
std::string cubin_architecture(const object::ELFObjectFileBase &file);

std::vector<ImageKernel> cubin_kernels(const object::ELFObjectFileBase &file);

} // namespace libtarget::codegen

#pragma once

#include "portable/interface.h"
#include "support/image.h"

namespace libtarget::codegen {

/// Puts the image in one of LLVM's offload binaries, with the strings that docs/abi.md lists.
std::string make_container(const Image &image, const Interface &interface);

} // namespace libtarget::codegen

// Images that lie in a file of their own, outside any container.
#pragma once

#include "files.h"

namespace libtarget::tool {

/// PTX, a cubin, a code object, bitcode with kernels, or a host image from codegen or for OpenMP.
bool is_bare_image(llvm::MemoryBufferRef file);

/// The object that `tgt wrap` would make of it.
FileContents wrap_bare_image(llvm::MemoryBufferRef file);

} // namespace libtarget::tool

// Images that another tool built.
#pragma once

#include "portable/interface.h"
#include "support/image.h"

namespace libtarget::codegen {

struct ReadyMade {
  Image image;
  std::vector<std::string> functions; ///< Those that a launch could find by name.
};

/// Finds out from its bytes what an image is, and for which processor. Fails if it is damaged.
Expected<ReadyMade> read_ready_made(MemoryBufferRef input, LLVMContext &context);

/// Parses a kernel's name and LLVM parameters, like "scale(ptr %data, float %factor)".
Expected<Kernel> parse_kernel_declaration(StringRef declaration, LLVMContext &context);

} // namespace libtarget::codegen

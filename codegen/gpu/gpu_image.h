// The NVIDIA and AMD back ends.
#pragma once

#include "support/image.h"
#include "support/settings.h"

namespace libtarget::codegen {

// Each compiles, and uses up, a portable module, or one without kernels that is already built for
// its kind of GPU.

/// PTX, and before it a cubin where ptxas can make one.
Expected<std::vector<Image>> compile_for_nvidia(Module &module, StringRef architecture,
                                                const Settings &settings);
/// One code object.
Expected<std::vector<Image>> compile_for_amd(Module &module, StringRef architecture,
                                             const Settings &settings);

} // namespace libtarget::codegen

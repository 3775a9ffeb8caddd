#pragma once

#include "gpu/library.h"

#include <memory>

namespace libtarget::amd {

Result<gpu::Library> open_library();
std::unique_ptr<gpu::Driver> bind_driver(gpu::Library &library);

} // namespace libtarget::amd

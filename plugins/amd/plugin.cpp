#include "amd/plugin.h"

#include "amd/driver.h"
#include "amd/images.h"
#include "gpu/plugin.h"

namespace libtarget::amd {
namespace {

constinit gpu::Backend backend({"amd", open_library, bind_driver, accepts_image, rank_image});

} // namespace

tgt_plugin plugin() { return gpu::table_of<backend>(); }

void preload_driver() { static_cast<void>(open_library()); }

} // namespace libtarget::amd

#include "cuda/plugin.h"

#include "cuda/driver.h"
#include "cuda/images.h"
#include "gpu/plugin.h"

namespace libtarget::cuda {
namespace {

constinit gpu::Backend backend({"cuda", open_library, bind_driver, accepts_image, rank_image});

} // namespace

tgt_plugin plugin() { return gpu::table_of<backend>(); }

} // namespace libtarget::cuda

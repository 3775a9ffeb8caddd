#pragma once

#include <libtarget/plugin.h>

namespace libtarget::cuda {

/// Loads no driver.
tgt_plugin plugin();

} // namespace libtarget::cuda

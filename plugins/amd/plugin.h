#pragma once

#include <libtarget/plugin.h>

namespace libtarget::amd {

/// Loads no driver.
tgt_plugin plugin();

} // namespace libtarget::amd

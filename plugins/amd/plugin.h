#pragma once

#include <libtarget/plugin.h>

namespace libtarget::amd {

/// Loads no driver.
tgt_plugin plugin();

/// Loads HIP without starting it, for the main thread: HIP 6.3 crashes in `exit` on a thread that
/// has called it, and did not load it. The first use reports a failure.
void preload_driver();

} // namespace libtarget::amd

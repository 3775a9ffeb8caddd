#pragma once

#include <libtarget/plugin.h>

namespace libtarget::host {

/// The host plugin's table. It is linked into the runtime, to spare programs one library at start.
const tgt_plugin &plugin();

} // namespace libtarget::host

/// Copies that use every thread.
#pragma once

#include "host/scheduler.h"

namespace libtarget::host {

/// The ranges may overlap.
void copy_bytes(Scheduler &scheduler, void *to, const void *from, size_t bytes);

} // namespace libtarget::host

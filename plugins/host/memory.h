/// Device memory, which is pages of its own, and copies that use every thread.
#pragma once

#include "host/scheduler.h"
#include "support/status.h"

namespace libtarget::host {

Result<void *> allocate_pages(size_t bytes);
void release_pages(void *address, size_t bytes);

/// The ranges may overlap.
void copy_bytes(Scheduler &scheduler, void *to, const void *from, size_t bytes);

} // namespace libtarget::host

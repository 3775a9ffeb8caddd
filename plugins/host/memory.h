/// Device memory, which is pages of its own.
#pragma once

#include "support/status.h"

namespace libtarget::host {

Result<void *> allocate_pages(size_t bytes);
void release_pages(void *address, size_t bytes);

} // namespace libtarget::host

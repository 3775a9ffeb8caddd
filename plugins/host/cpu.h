/// What this processor is, and which images it runs.
#pragma once

#include <libtarget/plugin.h>

namespace libtarget::host {

/// How many threads work on one launch: the size of the affinity mask, unless a setting says.
unsigned thread_count();
void describe_device(int index, tgt_device_properties &properties);
bool accepts_image(const tgt_image &image);
uint32_t rank_image(const tgt_image &image);

} // namespace libtarget::host

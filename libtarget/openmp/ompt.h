#pragma once

namespace libtarget::openmp {

/// If the process has an OMPT tool, lets it hear of the devices. Calls the dynamic loader.
void connect_ompt_tool();

} // namespace libtarget::openmp

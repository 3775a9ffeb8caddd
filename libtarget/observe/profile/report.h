#pragma once

#include "observe/profile/line.h"

namespace libtarget::tools {

/// `run` is the time since the first device was opened.
std::string format_profile(const Lines &lines, Nanoseconds run);
std::string format_profile_as_json(const Lines &lines, Nanoseconds run);

} // namespace libtarget::tools

#pragma once

#include <string>

namespace libtarget {

/// Where libtarget.so really is, wherever the prefix has moved to and whichever link it was loaded
/// by. The path is absolute, or empty if the file has gone.
const std::string &runtime_folder();

} // namespace libtarget

#pragma once

#include <filesystem>

namespace libtarget::tool {

/// PREFIX/lib/libtarget, found from this executable so that a prefix can be moved.
std::filesystem::path private_library_dir();

} // namespace libtarget::tool

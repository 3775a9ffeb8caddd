#include "prefix.h"

namespace libtarget::tool {

std::filesystem::path private_library_dir() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" /
         "libtarget";
}

} // namespace libtarget::tool

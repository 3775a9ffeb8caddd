#pragma once

#include <string_view>
#include <vector>

namespace libtarget::tool {

/// The devices of this machine that can run an image. `format` is as `tgt inspect` prints it.
std::vector<int> devices_that_run(std::string_view triple, std::string_view architecture,
                                  std::string_view format);

} // namespace libtarget::tool

// `tgt inspect`.
#pragma once

#include <string>
#include <vector>

namespace libtarget::tool {

/// Prints the images in each object, archive, library or program.
void inspect(const std::vector<std::string> &paths, bool as_json);

} // namespace libtarget::tool

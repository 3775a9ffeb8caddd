// What `tgt inspect` finds in a file.
#pragma once

#include <llvm/Support/JSON.h>

namespace libtarget::tool {

/// One object for each image in the file, with the fields that docs/tgt-compile.md lists.
llvm::json::Array list_images(const std::string &path);

} // namespace libtarget::tool

#pragma once

#include "support/common.h"

namespace libtarget::codegen {

/// Device code for one target, as a back end gives it back.
struct Image {
  enum class Kind { Object, Bitcode, Cubin, Ptx };

  Kind kind;
  std::string triple;
  std::string architecture;
  std::string bytes;
};

} // namespace libtarget::codegen

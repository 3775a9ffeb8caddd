// What can be learnt from PTX without an assembler.
#pragma once

#include "support/common.h"

namespace libtarget::codegen {

struct PtxOutline {
  std::string architecture; ///< Empty if the text is no PTX.
  std::vector<std::string> kernels;
  bool is_whole = true; ///< Whether every bracket is closed, and every kernel has its body.
};

PtxOutline outline_ptx(StringRef text);

} // namespace libtarget::codegen

#pragma once

#include "calls.h"

namespace libtarget::compiler_plugin {

/// The instructions and calls that count on the lanes of an AMD wave arriving together.
class WaveMeetings {
public:
  explicit WaveMeetings(Module &module);

  bool contains(Instruction &instruction) const;

private:
  Calls calls_;
  Calls::Functions functions_;
};

} // namespace libtarget::compiler_plugin

#pragma once

#include "mapping/map_list.h"

#include <string>

namespace libtarget::check {

struct StackVariable {
  Range range;      ///< Empty if the address is in none of this thread's frames.
  std::string name; ///< Empty if the range is only the room up to the next thing that is known.
};

/// What the calling thread's stack has at `address`, by its debug information or else its frames.
/// One thread at a time.
StackVariable find_stack_variable(uintptr_t address);

} // namespace libtarget::check

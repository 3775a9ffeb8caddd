// The order in which a warp's lanes get through a function.
#pragma once

#include "engine/ir.h"

#include <map>
#include <set>

namespace gpusim {

/// Each block comes after those that lead to it, but for the way back round a loop, and a loop's
/// blocks come together, before those that follow the loop.
class BlockOrder {
public:
  struct Loop {
    size_t first = 0; ///< The header.
    size_t last = 0;
    unsigned depth = 0;
  };

  explicit BlockOrder(Value function);

  std::vector<BasicBlock> blocks; ///< Without the unreachable ones.
  std::vector<Loop> loops;

private:
  void add(const std::vector<BasicBlock> &starts, const std::set<BasicBlock> &region,
           unsigned depth);
};

std::vector<BasicBlock> successors_of(BasicBlock block);

} // namespace gpusim

#include "engine/block_order.h"

namespace gpusim {
namespace {

/// Tarjan's strongly connected components. Each ends with the block by which it was entered, and
/// comes before those that lead to it.
class Components {
public:
  explicit Components(const std::set<BasicBlock> &region) : region_(region) {}

  /// Returns the lowest place on the stack that `block` reaches.
  size_t visit(BasicBlock block) {
    if (!region_.contains(block))
      return kFinished;
    const size_t place = stack_.size();
    if (const auto [known, is_new] = places_.try_emplace(block, place); !is_new)
      return known->second;
    stack_.push_back(block);
    size_t lowest = place;
    for (BasicBlock successor : successors_of(block))
      if (const size_t reached = visit(successor); reached < lowest)
        lowest = reached;
    if (lowest < place)
      return lowest;
    for (found.emplace_back(); stack_.size() > place; stack_.pop_back()) {
      found.back().push_back(stack_.back());
      places_[stack_.back()] = kFinished;
    }
    return kFinished;
  }

  std::vector<std::vector<BasicBlock>> found;

private:
  static constexpr size_t kFinished = ~size_t{0};

  const std::set<BasicBlock> &region_;
  std::map<BasicBlock, size_t> places_;
  std::vector<BasicBlock> stack_;
};

} // namespace

std::vector<BasicBlock> successors_of(BasicBlock block) {
  Value terminator = LLVMGetBasicBlockTerminator(block);
  std::vector<BasicBlock> successors(LLVMGetNumSuccessors(terminator));
  for (unsigned index = 0; index < successors.size(); ++index)
    successors[index] = LLVMGetSuccessor(terminator, index);
  return successors;
}

BlockOrder::BlockOrder(Value function) {
  const auto all = gather(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock);
  add({all.front()}, {all.begin(), all.end()}, 0);
}

void BlockOrder::add(const std::vector<BasicBlock> &starts, const std::set<BasicBlock> &region,
                     unsigned depth) {
  Components components(region);
  for (BasicBlock start : starts)
    components.visit(start);
  for (; !components.found.empty(); components.found.pop_back()) {
    const std::vector<BasicBlock> &members = components.found.back();
    const size_t first = blocks.size();
    blocks.push_back(members.back());
    if (members.size() == 1) // A loop of one block has no branch at which lanes could part.
      continue;
    add(successors_of(members.back()), {members.begin(), members.end() - 1}, depth + 1);
    loops.push_back({first, blocks.size() - 1, depth});
  }
}

} // namespace gpusim

#include "mapping/range_index.h"

namespace libtarget {

RangeIndex::RangeIndex() : root_(make_node()) {
  root_->insert_in_order(0, &lowest_);
  root_->insert_in_order(UINTPTR_MAX, &highest_);
}

void RangeIndex::insert_and_split(uintptr_t key, Mapping &mapping) {
  // A split that stopped halfway would leave no tree.
  nodes_.reserve(height_ + 2);
  Node *right = insert_below(*root_, height_, key, &mapping);
  if (!right)
    return;
  Node *left = std::exchange(root_, make_node());
  root_->insert_in_order(0, left);
  root_->insert_in_order(take_separator(*right, height_), right);
  ++height_;
}

RangeIndex::Node *RangeIndex::insert_below(Node &node, unsigned level, uintptr_t key, void *value) {
  if (level != 0) {
    Node *half = insert_below(node.child(node.child_for(key)), level - 1, key, value);
    if (!half)
      return nullptr;
    key = take_separator(*half, level - 1);
    value = half;
  }
  Node *right = nullptr;
  if (node.count == kFanOut) {
    right = make_node();
    // Addresses often come in rising order, and then the left part never grows again.
    const bool is_at_end = key > node.keys[kFanOut - 2];
    right->count = is_at_end && level == 0 ? kFanOut / 6 : kFanOut / 2;
    node.count = kFanOut - right->count;
    std::copy_n(&node.keys[node.count], right->count, right->keys.begin());
    std::copy_n(&node.values[node.count], right->count, right->values.begin());
    std::fill_n(&node.keys[node.count], right->count, kNoKey);
    if (level == 0) {
      right->previous = &node;
      right->next = std::exchange(node.next, right);
      if (right->next)
        right->next->previous = right;
    }
  }
  (right && key >= right->keys[0] ? *right : node).insert_in_order(key, value);
  return right;
}

void RangeIndex::erase_leaf(uintptr_t key) {
  erase_below(*root_, height_, key);
  for (; height_ != 0 && root_->count == 1; --height_)
    nodes_.give_back(std::exchange(root_, &root_->child(0)));
}

bool RangeIndex::erase_below(Node &node, unsigned level, uintptr_t key) {
  if (level == 0) {
    // The leaves at the ends are never empty.
    node.previous->next = node.next;
    node.next->previous = node.previous;
  } else {
    const size_t index = node.child_for(key);
    if (erase_below(node.child(index), level - 1, key))
      node.erase_at(index);
    node.keys[0] = 0;
    if (node.count != 0)
      return false;
  }
  nodes_.give_back(&node);
  return true;
}

std::vector<Mapping *> RangeIndex::all() const {
  std::vector<Mapping *> mappings;
  for (const Node *leaf = &leaf_for(0); leaf; leaf = leaf->next) {
    for (size_t i = 0; i < leaf->count; ++i) {
      if (leaf->mapping(i) != &lowest_ && leaf->mapping(i) != &highest_)
        mappings.push_back(leaf->mapping(i));
    }
  }
  return mappings;
}

} // namespace libtarget

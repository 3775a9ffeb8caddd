#pragma once

#include "mapping/mapping.h"

namespace libtarget {

/// Mappings in the order of their host ranges, which never overlap.
class RangeIndex {
public:
  // With an empty mapping at each end, every address has two neighbours and the root node stays.
  RangeIndex() : tree_{{0, &lowest_}, {UINTPTR_MAX, &highest_}} {}
  RangeIndex(const RangeIndex &) = delete;

  /// The lowest mapping that shares a byte with `range`.
  Mapping *first_overlap(Range range) const {
    const auto [below, above] = neighbours(range.begin);
    if (range.begin < below->host.end)
      return below;
    return above->host.begin < range.end ? above : nullptr;
  }

  Mapping *containing(Range range) const {
    Mapping *mapping = first_overlap(range);
    return mapping && mapping->host.contains(range) ? mapping : nullptr;
  }

  /// The mapping that a pointer refers to: one that holds the address, or else one whose extended
  /// address range does (OpenMP 5.2, 5.8.6).
  Mapping *match_pointer(uintptr_t address) const {
    const auto [below, above] = neighbours(address);
    if (address < below->host.end || address < below->origin)
      return below;
    return address >= above->origin && above != &highest_ && address != 0 ? above : nullptr;
  }

  void insert(Mapping &mapping) { tree_.emplace(key(mapping.host.begin), &mapping); }
  void erase(const Mapping &mapping) { tree_.erase(key(mapping.host.begin)); }

  std::vector<Mapping *> all() const {
    std::vector<Mapping *> mappings;
    for (auto each = std::next(tree_.begin()); each->second != &highest_; ++each)
      mappings.push_back(each->second);
    return mappings;
  }

private:
  static uintptr_t key(uintptr_t address) { return std::min(address, UINTPTR_MAX - 2) + 1; }

  std::pair<Mapping *, Mapping *> neighbours(uintptr_t address) const {
    const auto above = tree_.upper_bound(key(address));
    return {std::prev(above)->second, above->second};
  }

  Mapping lowest_;
  Mapping highest_{.host = {UINTPTR_MAX, UINTPTR_MAX}};
  absl::btree_map<uintptr_t, Mapping *> tree_;
};

} // namespace libtarget

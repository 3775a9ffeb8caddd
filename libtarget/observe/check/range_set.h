#pragma once

#include "mapping/map_list.h"

#include <map>

namespace libtarget::check {

/// A set of addresses, kept as the fewest ranges.
class RangeSet {
public:
  void add(Range range) {
    auto next = ends_.lower_bound(range.begin);
    for (; next != ends_.end() && next->second <= range.end; next = ends_.erase(next))
      range = range.hull({next->second, next->first});
    ends_.emplace_hint(next, range.end, range.begin);
  }

  void remove(Range range) {
    for (auto next = ends_.upper_bound(range.begin);
         next != ends_.end() && next->second < range.end;) {
      const Range met{next->second, next->first};
      next = ends_.erase(next);
      if (met.begin < range.begin)
        ends_.emplace(range.begin, met.begin);
      if (met.end > range.end)
        ends_.emplace(met.end, range.end);
    }
  }

  void clear() { ends_.clear(); }

  /// Cuts `range` into the parts that are in the set and those that are not, and calls
  /// `visit(part, is_in)` for each. Returns the hull of the ranges that it returns.
  template <typename Visit> Range search(Range range, Visit visit) const {
    Range hull;
    for (auto next = ends_.upper_bound(range.begin); !range.empty();) {
      const bool is_in = next != ends_.end() && next->second <= range.begin;
      const uintptr_t end = is_in ? next++->first : next != ends_.end() ? next->second : range.end;
      if (const Range found = visit(Range{range.begin, std::min(end, range.end)}, is_in);
          !found.empty())
        hull = hull.empty() ? found : hull.hull(found);
      range.begin = end;
    }
    return hull;
  }

  bool overlaps(Range range) const {
    const auto next = ends_.upper_bound(range.begin);
    return next != ends_.end() && next->second < range.end;
  }

private:
  std::map<uintptr_t, uintptr_t> ends_; ///< The beginning for each end.
};

} // namespace libtarget::check

#pragma once

#include "mapping/steps.h"
#include "mapping/table.h"

namespace libtarget {

/// The data of one kernel launch: mapped by `enter`, and held until `exit`.
///
/// When everything is mapped already, as it is in a program's inner loop, both take no lock and
/// write to no memory that another thread reads.
class Region {
public:
  /// All three must outlive the region.
  Region(MappingTable &table, Workspace &workspace, const Construct &construct)
      : ledger_(table.ledger_), workspace_(workspace), construct_(construct) {}

  Status enter() {
    if (try_replace(workspace_.lease, Lease::kIdle, Lease::kReading)) [[likely]] {
      const bool is_resident = find_resident();
      workspace_.lease.store(is_resident ? Lease::kPinning : Lease::kIdle,
                             std::memory_order_release);
      return is_resident ? Status() : lock_and_enter();
    }
    return enter_without_lease();
  }

  const MapList &items() const { return construct_.items; }

  /// Where the kernel reaches an item from. Only between `enter` and `exit`.
  void *device_address(size_t index) const {
    return device_origin(construct_.items[index], workspace_.placed[index]);
  }

  /// Whether all the data stays mapped when this region, and any other, has ended. If not, the
  /// kernel must have ended before `exit`.
  bool data_outlasts();

  /// To be called once if `enter` succeeded.
  Status exit(bool copies_back) {
    // With the lease intact, no count has changed, so ours cannot have been the last.
    if (try_replace(workspace_.lease, Lease::kPinning, Lease::kIdle)) [[likely]]
      return {};
    return exit_and_change(copies_back);
  }

private:
  using Lease = Workspace::Lease;

  /// As RangeIndex::find, but it remembers the answer.
  [[gnu::always_inline]] Mapping *look_up(const MapItem &item, Workspace::Memo &memo,
                                          uint64_t generation) const {
    if (memo.begin == item.begin && memo.size == item.size && memo.generation == generation)
      return memo.mapping;
    Mapping *mapping = ledger_.index().find(item);
    if (mapping ? item.size == 0 || (item.size > 0 && mapping->host.contains(item.range()))
                : item.size > 0 && !ledger_.is_unified())
      memo = {item.begin, item.size, generation, mapping};
    return mapping;
  }

  /// Fills `placed`, if entering and leaving would do nothing but count.
  bool find_resident();
  bool find_resident_item(size_t index, Workspace::Memo &memo);
  bool is_attached(const MapItem &item, const Mapping *pointee);
  Status enter_without_lease();
  Status lock_and_enter();

  // small_region.cpp
  Status enter_and_change(Lock &lock);
  Status exit_and_change(bool copies_back);
  bool may_be_small() const;
  /// Both return false, having changed nothing, for a region that is not small.
  bool enter_small();
  bool exit_small(bool copies_back);
  bool place_small_data(size_t &placed_count, bool &has_pointers);
  bool place_small_pointers();
  Mapping *make_small_mapping(const MapItem &item);
  Mapping *map_small_item(const MapItem &item, Mapping *&shelf_place);
  void shelve(Mapping &mapping, size_t index);

  Ledger &ledger_;
  Workspace &workspace_;
  const Construct &construct_;
};

} // namespace libtarget

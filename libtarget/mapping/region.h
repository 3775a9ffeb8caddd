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
      return is_resident ? Status() : enter_and_change(ledger_.lock());
    }
    return enter_without_lease();
  }

  const MapList &items() const { return construct_.items; }

  /// Where the kernel reaches an item from. Only between `enter` and `exit`.
  void *device_address(size_t index) const {
    return device_origin(construct_.items[index], workspace_.placed[index]);
  }

  /// To be called once if `enter` succeeded.
  Status exit(bool copies_back) {
    // With the lease intact, no count has changed, so ours cannot have been the last.
    if (try_replace(workspace_.lease, Lease::kPinning, Lease::kIdle)) [[likely]]
      return {};
    Lock lock = ledger_.lock();
    ledger_.begin_change(lock);
    if (may_be_small() && exit_small(copies_back))
      return {};
    return exit_region(ledger_, workspace_, construct_, copies_back, lock);
  }

private:
  using Lease = Workspace::Lease;

  /// Fills `placed`, if entering and leaving would do nothing but count.
  bool find_resident();
  bool find_resident_item(size_t index, Workspace::Memo &memo);
  bool is_attached(const MapItem &item, const Mapping *pointee);
  Status enter_without_lease();
  Status enter_and_change(Lock lock) {
    ledger_.begin_change(lock);
    if (may_be_small() && enter_small())
      return {};
    return enter_construct(ledger_, workspace_, construct_, Scope::kRegion, lock);
  }

  // small_region.cpp. Both steps return false, having changed nothing, for any other region.
  bool may_be_small() const;
  bool enter_small();
  bool exit_small(bool copies_back);
  Mapping *&shelf_place(size_t index);
  Mapping *make_small_mapping(const MapItem &item);
  Mapping *map_small_item(const MapItem &item, size_t index);
  void shelve(Mapping &mapping, size_t index);

  Ledger &ledger_;
  Workspace &workspace_;
  const Construct &construct_;
};

} // namespace libtarget

/// The three things that a construct can do to the table. Each is called with the lock held, acts
/// as a whole, and leaves the table as it was if it fails. One that parks its plan ends later, and
/// needs its construct until then.
#pragma once

#include "mapping/ledger.h"

namespace libtarget {

enum class Scope : uint8_t {
  kData,   ///< The references stay until some later construct drops them.
  kRegion, ///< They are holds on `Workspace::placed`, which the same workspace gives up.
};

/// OpenMP 5.2, 5.8.3. Leaves each item's mapping in `workspace.placed`.
Status enter_construct(Ledger &ledger, Workspace &workspace, const Construct &construct,
                       Scope scope, Lock &lock);

Status exit_data(Ledger &ledger, Workspace &workspace, const Construct &construct, Lock &lock);

/// Gives up the region's holds, even if it fails.
Status exit_region(Ledger &ledger, Workspace &workspace, const Construct &construct,
                   bool copies_back, Lock &lock);

/// OpenMP 5.2, 5.9.
Status update_data(Ledger &ledger, Workspace &workspace, const Construct &construct, Lock &lock);

/// Where the device reaches the item from. Data that is not mapped keeps its address.
inline void *device_origin(const MapItem &item, const Mapping *mapping) {
  if (!mapping)
    return item.has(kMapNullIfAbsent) ? nullptr : reinterpret_cast<void *>(item.origin());
  return reinterpret_cast<void *>(mapping->translate(item.origin()));
}

} // namespace libtarget

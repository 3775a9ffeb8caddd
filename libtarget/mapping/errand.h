#pragma once

#include "mapping/steps.h"
#include "mapping/table.h"

namespace libtarget {

/// The table as a `nowait` construct uses it: from any thread, and without waiting for copies.
///
/// A step that `is_parked` afterwards has only started. Its construct and stream must then last
/// until `collect`, which need not wait once the stream is idle.
class Errand {
public:
  explicit Errand(MappingTable &table)
      : ledger_(table.ledger_), workspace_(ledger_.lend_workspace(nullptr)) {
    workspace_.parking = &parking_;
  }
  Errand(const Errand &) = delete;
  ~Errand() { ledger_.take_back(workspace_); }

  /// A Region that is given this parks its steps too.
  Workspace &workspace() const { return workspace_; }

  Status enter(const Construct &construct) {
    Lock lock = ledger_.lock();
    return enter_construct(ledger_, workspace_, construct, Scope::kData, lock);
  }
  Status exit(const Construct &construct) {
    Lock lock = ledger_.lock();
    return exit_data(ledger_, workspace_, construct, lock);
  }
  Status update(const Construct &construct) {
    Lock lock = ledger_.lock();
    return update_data(ledger_, workspace_, construct, lock);
  }

  bool is_parked() const { return parking_.is_taken; }
  Status collect() { return is_parked() ? ledger_.collect(parking_) : Status(); }

private:
  Ledger &ledger_;
  Workspace &workspace_;
  Parking parking_;
};

} // namespace libtarget

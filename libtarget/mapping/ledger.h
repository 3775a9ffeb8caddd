#pragma once

#include "mapping/range_index.h"
#include "mapping/workspace.h"

namespace libtarget {

/// The state of one device's mapping table, and the rules for sharing it between threads.
///
/// To read it, hold the lock or a lease. To change it, hold the lock and call `begin_change`.
class Ledger {
public:
  explicit Ledger(Device &device) : device_(device) {}

  Device &device() const { return device_; }
  const RangeIndex &index() const { return index_; }
  /// Changes whenever a mapping is made or removed.
  uint64_t generation() const { return generation_; }
  /// Whether data that is not mapped is used where it is.
  bool is_unified() const { return is_unified_; }
  void set_unified() { is_unified_ = true; }

  Lock lock() { return Lock(mutex_); }
  bool is_forking() const { return is_forking_; }

  void begin_change(Lock &lock) {
    while (is_forking_) [[unlikely]]
      progress_.wait(lock);
    revoke_leases();
  }

  /// Waits for some other construct to finish, and begins again.
  void wait_for_progress(Lock &lock) {
    progress_.wait(lock);
    begin_change(lock);
  }

  /// Claims the plan's mappings and runs `work` with the lock released. On return the claims are
  /// gone and the change is open again.
  template <typename Work> Status carry_out(Plan &plan, Lock &lock, Work work) {
    plan.claim();
    ++plans_in_flight_;
    lock.unlock();
    Status status = work();
    lock.lock();
    revoke_leases();
    --plans_in_flight_;
    plan.release();
    progress_.notify_all();
    return status;
  }

  Mapping &insert(Range host) {
    auto *mapping = new (mappings_.take()) Mapping;
    mapping->host = host;
    index_.insert(*mapping);
    ++generation_;
    return *mapping;
  }
  /// Takes the mapping out of the index; `recycle` frees it.
  void unlist(Mapping &mapping) {
    index_.erase(mapping);
    ++generation_;
  }
  void recycle(Mapping &mapping) {
    mapping.~Mapping();
    mappings_.give_back(&mapping);
  }
  void remove(Mapping &mapping) {
    unlist(mapping);
    recycle(mapping);
  }

  /// Needs the lock, but not `begin_change`.
  void grant_lease(Workspace &workspace) {
    leased_.push_back(&workspace);
    workspace.lease.store(Workspace::Lease::kPinning, std::memory_order_relaxed);
  }

  /// These take the lock themselves.
  Workspace &lend_workspace(const void *thread);
  void take_back(Workspace &workspace);
  void on_fork(tgt_fork_phase phase);

private:
  void revoke_leases() {
    if (!leased_.empty())
      revoke_each_lease();
  }
  void revoke_each_lease();
  void abandon(Workspace &workspace);

  Device &device_;
  RangeIndex index_;
  uint64_t generation_ = 1;
  bool is_unified_ = false;

  // Threads with a lease read what is above, so what others write all the time keeps its distance.
  alignas(64) Mutex mutex_;
  Condition progress_;
  bool is_forking_ = false;
  unsigned plans_in_flight_ = 0;
  std::vector<Workspace *> leased_;
  SlabPool mappings_{sizeof(Mapping)};
  std::vector<std::unique_ptr<Workspace>> workspaces_;
  std::vector<Workspace *> spare_workspaces_;
};

} // namespace libtarget

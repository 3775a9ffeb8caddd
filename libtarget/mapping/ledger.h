#pragma once

#include "mapping/range_index.h"
#include "mapping/workspace.h"

namespace libtarget {

/// Waits for the queue, also after a failure, since the work so far may use what is freed next.
inline Status finish(Queue queue, Status submitted) {
  if (!queue.stream)
    return submitted;
  return first_failure(std::move(submitted), queue.wait());
}

/// The state of one device's mapping table, and the rules for sharing it between threads.
///
/// To read it, hold the lock or a lease. To change it, hold the lock and call `begin_change`.
class Ledger {
public:
  explicit Ledger(Device &device) : device_(device) {}

  Device &device() const { return device_; }
  const RangeIndex &index() {
    list_deferred();
    return index_;
  }
  /// Changes whenever the answer to a lookup may.
  uint64_t generation() {
    list_deferred();
    return generation_;
  }
  /// Whether data that is not mapped is used where it is.
  bool is_unified() const { return is_unified_; }
  void set_unified() {
    is_unified_ = true;
    ++generation_;
  }

  Mutex &mutex() { return mutex_; }
  Lock lock() { return Lock(mutex_); }
  bool is_forking() const { return is_forking_; }

  void begin_change(Lock &lock) {
    while (is_forking_) [[unlikely]]
      progress_.wait(lock);
    revoke_leases();
  }

  /// Waits for some other construct to finish, and begins again.
  void wait_for_progress(Lock &lock) {
    wait_or_end_parked(lock);
    begin_change(lock);
  }

  void notify_progress() { progress_.notify_all(); }

  /// Claims the plan's mappings and carries it out. With the lock released, `step.start(queue)`
  /// starts the work and `step.settle(status)` follows its end. Then the claims go, and
  /// `step.retire(status)` makes the last changes. A parked plan leaves those two for later.
  template <typename Step>
  Status carry_out(Step &step, Workspace &workspace, tgt_plugin_stream *stream, Lock &lock) {
    Plan &plan = workspace.plan;
    plan.claim();
    ++plans_in_flight_;
    lock.unlock();
    const Queue queue{&device_, stream};
    Status started = unless_heap_is_full([&] { return step.start(queue); });
    if (!workspace.parking || !started.ok() || !plan.has_copies()) [[likely]]
      return conclude(step, plan, finish(queue, std::move(started)), lock);
    lock.lock();
    park(*workspace.parking, [this, step, &plan, queue](Lock &released) mutable {
      return conclude(step, plan, queue.wait(), released);
    });
    return {};
  }

  /// A mapping that is not yet in the index.
  Mapping &make(Range host) { return *new (mappings_.take()) Mapping{.host = host}; }
  Mapping &insert(Range host) {
    Mapping &mapping = make(host);
    list(mapping);
    return mapping;
  }
  /// Takes the mapping out of the index; `recycle` frees it.
  void unlist(Mapping &mapping) {
    list_deferred();
    index_.erase(mapping);
    mapping.is_listed = false;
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

  /// The new mappings among the workspace's `placed` go into the index only when somebody reads
  /// that, which mostly nobody does. Their region must end with one of the next two calls, since
  /// `placed` means nothing afterwards.
  void defer_listing(Workspace &workspace) { deferred_ = &workspace; }
  void cancel_listing(const Workspace &workspace) {
    if (deferred_ == &workspace)
      deferred_ = nullptr;
  }
  void list_deferred() {
    if (deferred_) [[unlikely]]
      list_each_deferred();
  }

  /// Small mappings that have left the index but keep their storage, for their region's next run.
  using Shelf = std::array<Mapping *, 64>;
  Shelf &shelf() { return shelf_; }
  Mapping *&shelf_place(const MapList &items, size_t i) {
    return shelf_[items.serial(i) % shelf_.size()];
  }
  void discard_shelved(Mapping &mapping);

  /// Needs the lock, but not `begin_change`.
  void grant_lease(Workspace &workspace) {
    leased_.push_back(&workspace);
    workspace.lease.store(Workspace::Lease::kPinning, std::memory_order_relaxed);
  }

  /// These take the lock themselves.
  Workspace &lend_workspace(const void *thread);
  void take_back(Workspace &workspace);
  /// Sees the parked plan through, unless another thread has, and gives its outcome.
  Status collect(Parking &parking);
  void on_fork(tgt_fork_phase phase);

private:
  template <typename Step> Status conclude(Step &step, Plan &plan, Status status, Lock &lock) {
    step.settle(status);
    lock.lock();
    revoke_leases();
    --plans_in_flight_;
    plan.release();
    step.retire(status);
    progress_.notify_all();
    return status;
  }

  void list(Mapping &mapping) {
    index_.insert(mapping);
    mapping.is_listed = true;
    ++generation_;
  }
  void list_each_deferred();

  void park(Parking &parking, Parking::Rest rest);
  void end_parked(Parking &parking, Lock &lock);
  /// A parked plan has no thread, and its owner may get none while all of them wait here.
  void wait_or_end_parked(Lock &lock);

  void revoke_leases() {
    if (!leased_.empty())
      revoke_each_lease();
  }
  void revoke_each_lease();
  void abandon(Workspace &workspace);

  Device &device_;
  RangeIndex index_;
  uint64_t generation_ = 1;
  Workspace *deferred_ = nullptr; ///< Null while any thread has a lease.
  bool is_unified_ = false;

  // Threads with a lease read what is above, so what others write all the time keeps its distance.
  alignas(64) Mutex mutex_;
  Condition progress_;
  bool is_forking_ = false;
  unsigned plans_in_flight_ = 0;
  std::vector<Parking *> parked_;
  std::vector<Workspace *> leased_;
  Shelf shelf_{};
  SlabPool mappings_{sizeof(Mapping)};
  std::vector<std::unique_ptr<Workspace>> workspaces_;
  std::vector<Workspace *> spare_workspaces_;
};

} // namespace libtarget

#include "mapping/ledger.h"

namespace libtarget {

using Lease = Workspace::Lease;

void Ledger::revoke_each_lease() {
  for (Workspace *workspace : leased_) {
    for (Backoff backoff; !try_replace(workspace->lease, Lease::kIdle, Lease::kNone);
         backoff.pause()) {
      if (!try_replace(workspace->lease, Lease::kPinning, Lease::kNone))
        continue;
      for (Mapping *mapping : workspace->placed) {
        if (mapping)
          ++mapping->holds;
      }
      workspace->has_counted_holds = true;
      break;
    }
  }
  leased_.clear();
}

void Ledger::list_each_deferred() {
  for (Mapping *mapping : deferred_->placed) {
    if (mapping && !mapping->is_listed)
      list(*mapping);
  }
  deferred_ = nullptr;
}

void Ledger::discard_shelved(Mapping &mapping) {
  device_.pool().restock(mapping.block);
  recycle(mapping);
}

void Ledger::park(Parking &parking, Parking::Rest rest) {
  parking.is_taken = true;
  parking.rest = std::move(rest);
  parked_.push_back(&parking);
  progress_.notify_all();
}

void Ledger::end_parked(Parking &parking, Lock &lock) {
  std::erase(parked_, &parking);
  const Parking::Rest rest = std::exchange(parking.rest, nullptr);
  lock.unlock();
  parking.outcome = rest(lock);
}

void Ledger::wait_or_end_parked(Lock &lock) {
  parked_.empty() ? progress_.wait(lock) : end_parked(*parked_.front(), lock);
}

Status Ledger::collect(Parking &parking) {
  Lock lock(mutex_);
  if (parking.rest)
    end_parked(parking, lock);
  while (!parking.outcome)
    progress_.wait(lock);
  parking.is_taken = false;
  return std::exchange(parking.outcome, std::nullopt).value_or(Status());
}

Workspace &Ledger::lend_workspace(const void *thread) {
  const Lock lock(mutex_);
  if (spare_workspaces_.empty())
    spare_workspaces_.push_back(workspaces_.emplace_back(std::make_unique<Workspace>()).get());
  Workspace &workspace = *spare_workspaces_.back();
  spare_workspaces_.pop_back();
  workspace.ledger = this;
  workspace.thread = thread;
  return workspace;
}

void Ledger::take_back(Workspace &workspace) {
  const Lock lock(mutex_);
  // A thread that was cancelled inside a kernel has left its region open.
  list_deferred();
  if (workspace.lease == Lease::kPinning)
    workspace.lease = Lease::kIdle;
  workspace.has_counted_holds = workspace.is_in_use = false;
  workspace.thread = nullptr;
  workspace.nested = nullptr;
  workspace.parking = nullptr;
  spare_workspaces_.push_back(&workspace);
}

void Ledger::abandon(Workspace &workspace) {
  // The workspace's vectors may be half changed, so it is never used again.
  workspace.thread = nullptr;
  if (!std::exchange(workspace.has_counted_holds, false))
    return;
  for (Mapping *mapping : workspace.placed) {
    if (!mapping || --mapping->holds != 0 || !mapping->depends_on_holds())
      continue;
    // Its storage stays allocated: a GPU's driver cannot be called in the child.
    remove(*mapping);
  }
}

void Ledger::on_fork(tgt_fork_phase phase) {
  if (phase == TGT_FORK_PREPARE) {
    Lock lock(mutex_);
    is_forking_ = true;
    while (plans_in_flight_ != 0)
      wait_or_end_parked(lock);
    revoke_leases();
    list_deferred();
    lock.release();
    return;
  }
  const Lock lock(mutex_, std::adopt_lock);
  is_forking_ = false;
  progress_.notify_all();
  if (phase == TGT_FORK_PARENT)
    return;
  // The regions of the other threads will never end here.
  for (const auto &workspace : workspaces_) {
    if (workspace->thread && workspace->thread != BorrowedWorkspace::this_thread())
      abandon(*workspace);
  }
}

} // namespace libtarget

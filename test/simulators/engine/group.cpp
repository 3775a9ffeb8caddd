#include "engine/group.h"

#include <cstdlib>

namespace gpusim {
namespace {

using State = WorkItem::State;
using Warp = std::span<WorkItem>;

constexpr int kRoundsPerTurn = 512;
/// NVIDIA's lanes make progress on their own, so none waits for its warp for ever.
constexpr unsigned kPatience = 4096;

WorkItem *running = nullptr;

void run_kernel() {
  running->group->launch.code.entry();
  finish();
}

void suspend(State state) {
  running->state = state;
  running->fiber.suspend();
}

template <class Predicate> uint64_t lanes_where(Warp warp, Predicate holds) {
  uint64_t lanes = 0;
  for (const WorkItem &item : warp)
    lanes |= static_cast<uint64_t>(holds(item)) << item.lane;
  return lanes;
}

uint64_t lanes_in(Warp warp, State state) {
  return lanes_where(warp, [=](const WorkItem &item) { return item.state == state; });
}

uint64_t live_lanes(Warp warp) {
  return lanes_where(warp, [](const WorkItem &item) { return item.state != State::Done; });
}

void release(Warp warp, uint64_t lanes) {
  for (WorkItem &item : warp) {
    if ((lanes >> item.lane & 1) == 0)
      continue;
    item.state = State::Ready;
    item.published = item.offered;
    item.lanes = lanes;
    item.rounds_waited = 0;
  }
}

void release_masked_meetings(Warp warp) {
  uint64_t examined = 0;
  for (const WorkItem &first : warp) {
    if (first.state != State::AtMaskedMeeting || (examined >> first.lane & 1) != 0)
      continue;
    const uint64_t arrived = lanes_where(warp, [&](const WorkItem &item) {
      return item.state == State::AtMaskedMeeting && item.lanes == first.lanes;
    });
    examined |= arrived;
    if (arrived == (first.lanes & live_lanes(warp)))
      release(warp, arrived);
  }
}

void release_meeting(Warp warp, bool is_amd) {
  const WorkItem *earliest = nullptr;
  const WorkItem *impatient = nullptr;
  for (WorkItem &item : warp) {
    if (item.state != State::AtMeeting)
      continue;
    if (earliest == nullptr || item.path < earliest->path)
      earliest = &item;
    if (!is_amd && ++item.rounds_waited > kPatience)
      impatient = &item;
  }
  if (earliest == nullptr)
    return;
  // An AMD wave has one program counter, so all of it stands still at a barrier.
  const bool must_wait =
      lanes_in(warp, State::Ready) != 0 || (is_amd && lanes_in(warp, State::AtBarrier) != 0);
  if (impatient == nullptr && must_wait)
    return;
  const std::vector<uint64_t> &path = (impatient != nullptr ? impatient : earliest)->path;
  release(warp, lanes_where(warp, [&](const WorkItem &item) {
            return item.state == State::AtMeeting && item.path == path;
          }));
}

std::string to_text(const Dimensions &id) {
  return "(" + std::to_string(id[0]) + "," + std::to_string(id[1]) + "," + std::to_string(id[2]) +
         ")";
}

} // namespace

Group::Group(Launch &owner, const Dimensions &position)
    : launch(owner), id(position),
      shared_memory(owner.code.shared_bytes + owner.grid.shared_bytes, static_cast<char>(kGarbage)),
      items_(owner.grid.group_items()),
      warp_count_((items_.size() + owner.gpu.warp_size - 1) / owner.gpu.warp_size),
      unfinished_(items_.size()) {
  const Dimensions &size = launch.grid.group;
  const unsigned width = launch.gpu.warp_size;
  for (unsigned index = 0; index < items_.size(); ++index) {
    WorkItem &item = items_[index];
    item.group = this;
    item.id = {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
    item.warp = index / width;
    item.lane = index % width;
  }
}

Warp Group::warp(unsigned index) {
  const size_t width = launch.gpu.warp_size;
  const Warp rest = Warp(items_).subspan(index * width);
  return rest.size() > width ? rest.first(width) : rest;
}

void Group::run_item(WorkItem &item) {
  if (!item.fiber.is_started())
    item.fiber.start(run_kernel);
  running = &item;
  item.fiber.resume();
  if (failure.error != Error::None)
    throw Failure{failure.error, "work-item " + to_text(item.id) + " of group " + to_text(id) +
                                     " " + failure.reason};
  if (item.state == State::Done)
    retire(item);
}

void Group::retire(WorkItem &item) {
  item.state = State::Done;
  item.fiber.discard();
  --unfinished_;
}

bool Group::release_barrier(const WorkItem &first) {
  const auto is_here = [barrier = first.barrier](const WorkItem &item) {
    return item.state == State::AtBarrier && item.barrier == barrier;
  };
  std::vector<unsigned> arrived;
  size_t live_warps = 0;
  for (unsigned index = 0; index < warp_count_; ++index) {
    const uint64_t live = live_lanes(warp(index));
    const uint64_t here = lanes_where(warp(index), is_here);
    live_warps += live != 0 ? 1 : 0;
    if (here != 0 && (launch.gpu.is_amd || here == live))
      arrived.push_back(index);
  }
  const size_t wanted = first.barrier_items / launch.gpu.warp_size;
  if (arrived.size() < (wanted != 0 ? wanted : live_warps))
    return false;
  barrier_votes = barrier_arrivals = 0;
  for (const unsigned index : arrived) {
    for (WorkItem &item : warp(index)) {
      if (!is_here(item))
        continue;
      item.state = State::Ready;
      barrier_votes += item.offered != 0 ? 1 : 0;
      ++barrier_arrivals;
    }
  }
  return true;
}

/// At most one, so that its votes stay readable for a round.
bool Group::release_barriers() {
  uint64_t examined = 0;
  for (const WorkItem &item : items_) {
    if (item.state != State::AtBarrier || (examined >> item.barrier & 1) != 0)
      continue;
    examined |= uint64_t{1} << item.barrier;
    if (release_barrier(item))
      return true;
  }
  return false;
}

bool Group::run() {
  for (int round = 0; round < kRoundsPerTurn; ++round) {
    bool can_go_on = false;
    const uint64_t first = launch.random.below(warp_count_);
    for (unsigned index = 0; index < warp_count_; ++index) {
      const Warp lanes = warp((first + index) % warp_count_);
      for (WorkItem &item : lanes)
        if (item.state == State::Ready)
          run_item(item);
      release_masked_meetings(lanes);
      release_meeting(lanes, launch.gpu.is_amd);
      can_go_on = can_go_on || lanes_in(lanes, State::Ready) != 0;
    }
    if (unfinished_ == 0)
      return true;
    if (!release_barriers() && !can_go_on)
      throw Failure{Error::LaunchTimeout,
                    "group " + to_text(id) + " is deadlocked at barriers or warp operations"};
  }
  return false;
}

WorkItem &this_item() { return *running; }

void yield() { suspend(State::Ready); }

void finish() {
  suspend(State::Done);
  std::abort();
}

void finish_warp() {
  for (WorkItem &item : running->group->warp(running->warp))
    if (&item != running && item.state != State::Done)
      running->group->retire(item);
  finish();
}

void fault(Error error, std::string reason) {
  running->group->failure = {error, std::move(reason)};
  finish();
}

void wait_at_barrier(unsigned barrier, unsigned items, uint64_t vote) {
  if (barrier >= 16 || items % running->group->launch.gpu.warp_size != 0)
    fault(Error::LaunchFailed, "waited at a barrier above 15, or for part of a warp");
  running->barrier = barrier;
  running->barrier_items = items;
  running->offered = vote;
  suspend(State::AtBarrier);
}

uint64_t Meeting::lanes_with(uint64_t wanted) const {
  return lanes & lanes_where(warp, [=](const WorkItem &item) { return item.published == wanted; });
}

Meeting meet(uint64_t mask, uint64_t value) {
  if ((mask >> running->lane & 1) == 0)
    fault(Error::LaunchFailed, "is not in the mask " + hex(mask) + " of its own warp operation");
  running->lanes = mask;
  running->offered = value;
  suspend(State::AtMaskedMeeting);
  return {running->lanes, running->group->warp(running->warp)};
}

Meeting meet_active(uint64_t value) {
  running->offered = value;
  suspend(State::AtMeeting);
  return {running->lanes, running->group->warp(running->warp)};
}

} // namespace gpusim

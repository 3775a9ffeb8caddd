// Work-items, and how those of one group wait for each other.
//
// A work-item runs alone until it needs others. Those that wait for the rest of their warp without
// naming it (AMD's cross-lane operations, NVIDIA's activemask) meet as they would on hardware: once
// no lane can run, the lanes that are least far into the program go on together.
#pragma once

#include "engine/addresses.h"
#include "engine/fiber.h"
#include "engine/launch.h"

#include <span>

namespace gpusim {

struct WorkItem {
  enum class State { Ready, AtBarrier, AtMaskedMeeting, AtMeeting, Done };

  Group *group = nullptr;
  Dimensions id{};
  unsigned warp = 0;
  unsigned lane = 0;
  State state = State::Ready;
  Fiber fiber;

  /// The position of each call that led here. Compares as progress through the program does.
  std::vector<uint64_t> path;
  uint64_t private_top = kFirstOffset;
  uint64_t variadic_arguments = 0;
  unsigned polls = 0;
  bool has_written_a_variable = false;
  unsigned rounds_waited = 0;

  uint64_t offered = 0;
  uint64_t published = 0; ///< What it offered at its last meeting, which others may still read.
  uint64_t lanes = 0;     ///< Those awaited, and then those met.
  unsigned barrier = 0;
  unsigned barrier_items = 0;
};

class Group {
public:
  Group(Launch &owner, const Dimensions &position);

  /// Returns whether every work-item has finished.
  bool run();
  std::span<WorkItem> warp(unsigned index);
  /// For one that is not running.
  void retire(WorkItem &item);

  Launch &launch;
  const Dimensions id;
  std::string shared_memory;
  Failure failure;
  uint64_t barrier_votes = 0;    ///< How many offered a value other than 0 at the last barrier.
  uint64_t barrier_arrivals = 0; ///< How many were there.

private:
  void run_item(WorkItem &item);
  bool release_barrier(const WorkItem &first);
  bool release_barriers();

  std::vector<WorkItem> items_;
  unsigned warp_count_;
  size_t unfinished_;
};

// The rest is for code that runs on a work-item's fiber.

WorkItem &this_item();

inline const Launch &this_launch() { return this_item().group->launch; }

/// Lets other work-items run.
void yield();
[[noreturn]] void finish();
/// Ends the other lanes too, wherever they are.
[[noreturn]] void finish_warp();
/// Ends the launch.
[[noreturn]] void fault(Error error, std::string reason);

/// Waits for `items` work-items, counted in whole warps, or for all that have not finished if 0.
void wait_at_barrier(unsigned barrier, unsigned items, uint64_t vote);

/// The lanes that met, and what each brought.
struct Meeting {
  bool has(uint64_t lane) const { return lane < warp.size() && (lanes >> lane & 1) != 0; }
  uint64_t value(uint64_t lane) const { return warp[lane].published; }
  uint64_t lanes_with(uint64_t wanted) const;

  uint64_t lanes;
  std::span<WorkItem> warp;
};

/// Waits for those of the lanes in `mask` that have not finished.
Meeting meet(uint64_t mask, uint64_t value);
/// Waits for the lanes that hardware would run together with this one.
Meeting meet_active(uint64_t value);

} // namespace gpusim

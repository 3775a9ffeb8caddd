// Reductions. The compiler supplies functions that move and combine a thread's list of variables,
// and the thread that gets 1 back combines its list with the original variables.
#include "team.h"

namespace libtarget::gpu {
namespace {

/// Fetches the list of the lane `distance` places up. With `kIfEven`, it combines that with its own
/// if `lane` is even.
using ShuffleAndCombine = void (*)(void *list, int16_t lane, int16_t distance, int16_t algorithm);
constexpr int16_t kIfEven = 2;

/// Moves the list of each warp's first lane to the thread with that warp's number.
using GatherWarps = void (*)(void *list, int32_t warps);

/// Between a list and a team's place in the buffer.
using BufferStep = void (*)(void *buffer, int32_t place, void *list);

/// Those of this warp that take part. Outside a parallel region, that is the whole warp.
Lanes reducing_lanes() {
  const uint32_t threads = is_in_region() ? region_size() : block_size();
  const uint32_t lanes = min(threads - (thread_id() - lane_id()), warp_size());
  return ~Lanes{0} >> (64 - lanes);
}

/// Combines the lists of the first `count` lanes in the first, each once and in order.
[[gnu::always_inline]] void reduce_warp(void *list, ShuffleAndCombine shuffle, uint32_t count) {
  const uint32_t lane = lane_id();
  for (uint32_t distance = 1; distance < count; distance *= 2) {
    const bool combines = (lane & (2 * distance - 1)) == 0 && lane + distance < count;
    shuffle(list, combines ? 0 : 1, static_cast<int16_t>(distance), kIfEven);
  }
}

/// Returns whether this was the last team. With a place for each team, the result does not depend
/// on timing. Otherwise places go by arrival, so a team waits only for those that are running.
[[gnu::always_inline]] bool deposit(void *buffer, uint32_t places, void *list, BufferStep copy,
                                    BufferStep combine) {
  LaunchEnvironment &launch = *team::launch;
  const uint32_t turn =
      block_count() <= places ? block_id() : fetch_add<kDevice>(&launch.teams_arrived, 1U);
  const auto place = static_cast<int32_t>(turn % places);
  if (turn < places) {
    copy(buffer, place, list);
  } else {
    while (load<kDevice>(&launch.teams_reduced) < turn - place)
      pause();
    fence_device();
    combine(buffer, place, list);
  }
  fence_device();
  return fetch_add<kDevice>(&launch.teams_reduced, 1U) == block_count() - 1;
}

} // namespace

TGT_ENTRY int32_t __kmpc_shuffle_int32(int32_t value, int16_t distance, int16_t width) {
  return shuffle_down(reducing_lanes(), value, distance, width);
}

TGT_ENTRY int64_t __kmpc_shuffle_int64(int64_t value, int16_t distance, int16_t width) {
  return shuffle_down(reducing_lanes(), value, distance, width);
}

TGT_ENTRY [[gnu::always_inline]] int32_t
__kmpc_nvptx_parallel_reduce_nowait_v2(Location *, uint64_t, void *list, ShuffleAndCombine shuffle,
                                       GatherWarps gather) {
  const uint32_t size = team_size();
  if (size == 1)
    return 1;
  reduce_warp(list, shuffle, min(size - (thread_id() - lane_id()), warp_size()));
  if (const uint32_t warps = divide_up(size, warp_size()); warps > 1) {
    gather(list, static_cast<int32_t>(warps));
    if (thread_id() < warp_size())
      reduce_warp(list, shuffle, warps);
  }
  return thread_id() == 0;
}

TGT_ENTRY void *__kmpc_reduction_get_fixed_buffer() { return team::launch->reduction_buffer; }

TGT_ENTRY [[gnu::always_inline]] int32_t
__kmpc_nvptx_teams_reduce_nowait_v2(Location *, void *buffer, uint32_t places, uint64_t, void *list,
                                    ShuffleAndCombine shuffle, GatherWarps, BufferStep copy_out,
                                    BufferStep combine_out, BufferStep copy_in,
                                    BufferStep combine_in) {
  // A warp sums the buffer, unless the kernel was written for one thread and so has only one list.
  const bool has_helpers = (team::mode & KernelEnvironment::kGeneric) == 0;
  const uint32_t lanes = has_helpers ? min(block_size(), warp_size()) : 1;
  const uint32_t lane = thread_id() - initial_thread();
  if (lane >= lanes)
    return 0;
  if (block_count() == 1)
    return lane == 0;

  int32_t is_last = lane == 0 && deposit(buffer, places, list, copy_out, combine_out);
  if (has_helpers) {
    sync_warp(reducing_lanes());
    is_last = read_lane(reducing_lanes(), is_last, 0);
  }
  if (is_last == 0)
    return 0;

  fence_device();
  const uint32_t filled = min(block_count(), places);
  if (lane < filled)
    copy_in(buffer, static_cast<int32_t>(lane), list);
  for (uint32_t place = lane + lanes; place < filled; place += lanes)
    combine_in(buffer, static_cast<int32_t>(place), list);
  reduce_warp(list, shuffle, min(filled, lanes));
  return lane == 0;
}

} // namespace libtarget::gpu

// Barriers, and the constructs that pick one thread.
#include "team.h"

namespace libtarget::gpu {
namespace {

/// For a region that leaves some of the block out. The word holds a generation and the arrivals.
void count_arrivals(uint32_t size) {
  constexpr uint32_t kGeneration = 1U << 16;
  fence_block();
  const uint32_t found = fetch_add<kBlock>(&team::barrier_word, 1U);
  if (found % kGeneration == size - 1)
    fetch_add<kBlock>(&team::barrier_word, kGeneration - size);
  reconverge();
  while (load<kBlock>(&team::barrier_word) / kGeneration == found / kGeneration)
    pause();
  fence_block();
}

/// The addresses of the variables that the thread which ran a `single` hands to the others.
TGT_SHARED(void *, broadcast);

void *share(void **addresses, size_t list_bytes) {
  for (size_t i = 0; i < list_bytes / sizeof *addresses; ++i) {
    if (is_on_own_stack(addresses[i]))
      stop("a copyprivate variable is on its thread's stack; declare it in the same function");
  }
  return __builtin_memcpy(__kmpc_alloc_shared(list_bytes), static_cast<void *>(addresses),
                          list_bytes);
}

} // namespace

void sync_team() {
  const uint32_t size = team_size();
  if (size == 1)
    return;
  if (size == block_size())
    __kmpc_barrier_simple_spmd(nullptr, 0);
  else if (!try_to_sync_first(size))
    count_arrivals(size);
}

TGT_ENTRY void __kmpc_barrier(Location *, int32_t) {
  detached::wait_for_region();
  sync_team();
}

TGT_ENTRY void __kmpc_flush(Location *) { fence_device(); }

// Where LLVM has made a generic kernel SPMD, all threads are number 0 outside a parallel region.
// They must all enter, since it guards what they do there with barriers.

TGT_ENTRY int32_t __kmpc_masked(Location *, int32_t, int32_t filter) {
  return static_cast<int32_t>(thread_number()) == filter;
}

TGT_ENTRY int32_t __kmpc_master(Location *, int32_t) { return thread_number() == 0; }
TGT_ENTRY int32_t __kmpc_single(Location *, int32_t) { return thread_number() == 0; }
TGT_ENTRY void __kmpc_end_masked(Location *, int32_t) {}
TGT_ENTRY void __kmpc_end_master(Location *, int32_t) {}
TGT_ENTRY void __kmpc_end_single(Location *, int32_t) {}

TGT_ENTRY [[gnu::always_inline]] void __kmpc_copyprivate(Location *, int32_t, size_t list_bytes,
                                                         void **own, void (*copy)(void **, void *),
                                                         int32_t is_source) {
  detached::wait_for_region();
  if (team_size() == 1)
    return;
  if (is_source != 0)
    broadcast = share(own, list_bytes);
  sync_team();
  if (is_source == 0)
    copy(own, broadcast);
  sync_team();
  if (is_source != 0)
    __kmpc_free_shared(broadcast, list_bytes);
}

// With these, compiled code lets a warp's lanes into `critical` one at a time.

TGT_ENTRY Lanes __kmpc_warp_active_thread_mask() { return active_lanes(); }
TGT_ENTRY void __kmpc_syncwarp(Lanes lanes) { sync_warp(lanes); }
TGT_ENTRY bool __tgt_is_first_lane(Lanes lanes) { return is_first_of(lanes); }

// cancel-var is false, so nothing is ever cancelled.

TGT_ENTRY int32_t __kmpc_cancel(Location *, int32_t, int32_t) { return 0; }
TGT_ENTRY int32_t __kmpc_cancellationpoint(Location *, int32_t, int32_t) { return 0; }

TGT_ENTRY int32_t __kmpc_cancel_barrier(Location *, int32_t) {
  __kmpc_barrier(nullptr, 0);
  return 0;
}

// The host has applied these clauses to the grid, and threads have no places.

TGT_ENTRY void __kmpc_push_num_teams(Location *, int32_t, int32_t, int32_t) {}
TGT_ENTRY void __kmpc_push_num_teams_51(Location *, int32_t, int32_t, int32_t, int32_t) {}
TGT_ENTRY void __kmpc_push_proc_bind(Location *, int32_t, int32_t) {}

} // namespace libtarget::gpu

// Locks and `critical`. They exclude the threads of other teams too.
#include "abi.h"

namespace libtarget::gpu {
namespace {

/// Fits `omp_lock_t`, `omp_nest_lock_t` and a critical section's name.
struct Lock {
  uint32_t holder; ///< 0 if it is free.
  int32_t depth;
};

uint32_t own_mark() { return block_id() * kMaxBlockSize + thread_id() + 1; }

/// Returns 0 if it took the lock, and otherwise the holder.
uint32_t try_to_take(Lock &lock) {
  uint32_t holder = 0;
  if (compare_exchange<kDevice>(&lock.holder, holder, own_mark()))
    fence_device();
  return holder;
}

void take(Lock &lock) {
  // In lockstep, the holder stands still while another lane of its wave waits here.
  constexpr uint32_t kPatience = 1U << 20;
  uint32_t waited_for_own_wave = 0;
  while (const uint32_t holder = try_to_take(lock)) {
    const bool is_own_wave = (holder - 1) / warp_size() == (own_mark() - 1) / warp_size();
    if (kLanesRunInLockstep && is_own_wave && ++waited_for_own_wave == kPatience)
      stop("two threads of one wave wait for the same lock; use critical or omp_test_lock");
    pause();
  }
}

void release(Lock &lock) {
  fence_device();
  store<kDevice>(&lock.holder, 0U);
}

bool is_held_by_caller(const Lock &lock) { return load<kDevice>(&lock.holder) == own_mark(); }

} // namespace

TGT_ENTRY void __kmpc_critical(Location *, int32_t, Lock *name) { take(*name); }
TGT_ENTRY void __kmpc_critical_with_hint(Location *, int32_t, Lock *name, int32_t) { take(*name); }
TGT_ENTRY void __kmpc_end_critical(Location *, int32_t, Lock *name) { release(*name); }

// Being weak hides that these touch only their argument, for which LLVM 22's OpenMP optimiser would
// delete a call on a global lock.
#define TGT_OPAQUE TGT_ENTRY [[gnu::weak]]

TGT_OPAQUE void omp_init_lock(Lock *lock) { *lock = {}; }
TGT_OPAQUE void omp_init_lock_with_hint(Lock *lock, int32_t) { *lock = {}; }
TGT_ENTRY void omp_destroy_lock(Lock *) {}
TGT_ENTRY void omp_set_lock(Lock *lock) { take(*lock); }
TGT_ENTRY int32_t omp_test_lock(Lock *lock) { return try_to_take(*lock) == 0; }
TGT_ENTRY void omp_unset_lock(Lock *lock) { release(*lock); }

TGT_OPAQUE void omp_init_nest_lock(Lock *lock) { *lock = {}; }
TGT_OPAQUE void omp_init_nest_lock_with_hint(Lock *lock, int32_t) { *lock = {}; }
TGT_ENTRY void omp_destroy_nest_lock(Lock *) {}

TGT_ENTRY void omp_set_nest_lock(Lock *lock) {
  if (!is_held_by_caller(*lock))
    take(*lock);
  ++lock->depth;
}

TGT_ENTRY int32_t omp_test_nest_lock(Lock *lock) {
  return is_held_by_caller(*lock) || try_to_take(*lock) == 0 ? ++lock->depth : 0;
}

TGT_ENTRY void omp_unset_nest_lock(Lock *lock) {
  if (--lock->depth == 0)
    release(*lock);
}

} // namespace libtarget::gpu

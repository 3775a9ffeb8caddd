/// The hardware, as the rest of the device runtime sees it. Each vendor's header supplies:
///
///   thread_id, block_size, block_id, block_count, warp_size, lane_id
///   active_lanes, ballot, read_lane, sync_warp   across the named lanes of a warp
///   reconverge            keeps lanes in lockstep from taking two copies of the code that follows
///   sync_block            waits for every thread that has not ended, wherever it calls this
///   sync_block_aligned    the same, but all must make the same call, which lets LLVM reason on it
///   try_to_sync_first     waits for the block's first threads, if the hardware can count them
///   fence_block, fence_device, fence_system
///   yield                 lets the warp's other lanes run, and gives those that can
///   yield_in_critical     the same, but only in a program that has a `yield`
///   launch_id             differs between kernels that run at the same time
///   opaque                gives its pointer back, without the optimiser knowing
///   is_on_own_stack, pause, ticks, fail, end_kernel
#pragma once

#include <stddef.h>
#include <stdint.h>

/// An entry point for compiler-generated code.
#define TGT_ENTRY extern "C"

/// A function of the C or C++ library. A program's own definition takes precedence.
#define TGT_LIBRARY extern "C" [[gnu::weak]]

/// Defines a variable that each block has a copy of. It is not initialised.
#define TGT_SHARED(Type, name)                                                                     \
  [[clang::loader_uninitialized]] inline libtarget::gpu::Shared<Type> name

/// A variable that the host looks up and writes. Being weak keeps its first value from being
/// folded.
#define TGT_EXPORTED [[gnu::used, gnu::weak, gnu::visibility("protected")]]

namespace libtarget::gpu {

constexpr uint32_t kMaxBlockSize = 1024;

template <typename T> using Shared = __attribute__((address_space(3))) T;

/// For structs, which C++ cannot copy or call from another address space.
template <typename T> T &generic(Shared<T> &variable) { return *(T *)&variable; }

/// A bit for each lane of a warp.
using Lanes = uint64_t;

enum Axis { kX, kY, kZ };

inline uint32_t along(Axis axis, uint32_t x, uint32_t y, uint32_t z) {
  if (axis == kX)
    return x;
  return axis == kY ? y : z;
}

} // namespace libtarget::gpu

#ifdef __NVPTX__
#include "nvptx.h"
#else
#include "amdgpu.h"
#endif

namespace libtarget::gpu {

template <typename T> T min(T a, T b) { return b < a ? b : a; }
template <typename T> T max(T a, T b) { return a < b ? b : a; }
template <typename T> T divide_up(T count, T step) { return (count + step - 1) / step; }
template <typename T> T align_up(T count, T step) { return divide_up(count, step) * step; }

enum Scope {
  kBlock = __MEMORY_SCOPE_WRKGRP,
  kDevice = __MEMORY_SCOPE_DEVICE,
  kSystem = __MEMORY_SCOPE_SYSTEM,
};

// These are relaxed. The fences order them.

template <Scope Reach> auto load(const auto *address) {
  return __scoped_atomic_load_n(address, __ATOMIC_RELAXED, Reach);
}

template <Scope Reach> void store(auto *address, auto value) {
  __scoped_atomic_store_n(address, value, __ATOMIC_RELAXED, Reach);
}

template <Scope Reach> auto fetch_add(auto *address, auto amount) {
  return __scoped_atomic_fetch_add(address, amount, __ATOMIC_RELAXED, Reach);
}

/// On failure, `expected` becomes what was there.
template <Scope Reach> bool compare_exchange(auto *address, auto &expected, auto value) {
  return __scoped_atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED, Reach);
}

/// The rate of `ticks`. In device.cpp.
uint64_t ticks_per_second();

/// Ends the kernel, for a reason that is the runtime's own.
[[noreturn]] inline void stop(const char *reason) { fail(reason, "libtarget", 0, "OpenMP"); }

inline bool is_first_of(Lanes lanes) {
  return static_cast<int>(lane_id()) == __builtin_ctzg(lanes);
}

/// Runs `work` in one lane at a time, if one would wait for ever for a lock that another has.
void take_turns(auto work) {
  if constexpr (kLanesRunInLockstep) {
    for (Lanes waiting = active_lanes(); waiting != 0; waiting &= waiting - 1) {
      if (is_first_of(waiting))
        work();
      reconverge();
    }
  } else {
    work();
  }
}

/// A spin lock among all threads of the device. It is 0 while it is free.
inline void lock(uint32_t *word) {
  for (uint32_t found = 0; !compare_exchange<kDevice>(word, found, 1U); found = 0)
    pause();
  fence_device();
}

inline bool try_lock(uint32_t *word) {
  uint32_t found = load<kDevice>(word);
  if (found != 0 || !compare_exchange<kDevice>(word, found, 1U))
    return false;
  fence_device();
  return true;
}

inline void unlock(uint32_t *word) {
  fence_device();
  store<kDevice>(word, 0U);
}

/// The value of the lane `distance` places up, in segments of `width` lanes, or else its own.
inline int32_t shuffle_down(Lanes lanes, int32_t value, uint32_t distance, uint32_t width) {
  const uint32_t lane = lane_id();
  return read_lane(lanes, value, (lane & (width - 1)) + distance < width ? lane + distance : lane);
}

inline int64_t shuffle_down(Lanes lanes, int64_t value, uint32_t distance, uint32_t width) {
  const uint32_t low = shuffle_down(lanes, static_cast<int32_t>(value), distance, width);
  const int64_t high = shuffle_down(lanes, static_cast<int32_t>(value >> 32), distance, width);
  return high << 32 | low;
}

} // namespace libtarget::gpu

// In heap.cpp.
extern "C" void *malloc(size_t bytes);
extern "C" void free(void *memory);

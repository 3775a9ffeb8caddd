/// AMD's side of gpu.h, for waves of 32 or 64 and code objects of version 5 and later.
#pragma once

namespace libtarget::gpu {

constexpr bool kLanesRunInLockstep = true;

/// The start of what the driver puts after a kernel's own arguments.
struct ImplicitArguments {
  uint32_t block_count[3];
  uint16_t block_size[3];
};

inline const auto &implicit_arguments() {
  using Pointer = const __attribute__((address_space(4))) ImplicitArguments *;
  return *static_cast<Pointer>(__builtin_amdgcn_implicitarg_ptr());
}

inline uint32_t thread_id(Axis axis = kX) {
  return along(axis, __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(),
               __builtin_amdgcn_workitem_id_z());
}

inline uint32_t block_size(Axis axis = kX) { return implicit_arguments().block_size[axis]; }

inline uint32_t block_id(Axis axis = kX) {
  return along(axis, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
               __builtin_amdgcn_workgroup_id_z());
}

inline uint32_t block_count(Axis axis = kX) { return implicit_arguments().block_count[axis]; }

inline uint32_t warp_size() { return __builtin_amdgcn_wavefrontsize(); }

inline uint32_t lane_id() {
  return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
}

inline Lanes active_lanes() { return __builtin_amdgcn_read_exec(); }
inline Lanes ballot(Lanes lanes, bool vote) { return lanes & __builtin_amdgcn_ballot_w64(vote); }

inline int32_t read_lane(Lanes, int32_t value, uint32_t lane) {
  return __builtin_amdgcn_ds_bpermute(static_cast<int32_t>(lane * sizeof value), value);
}

inline void reconverge() { __builtin_amdgcn_wave_barrier(); }

inline void sync_warp(Lanes) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  reconverge();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

inline void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/// The builtin cannot carry this promise to the optimiser.
[[omp::assume("ompx_aligned_barrier")]] void aligned_barrier() __asm__("llvm.amdgcn.s.barrier");

inline void sync_block_aligned() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  aligned_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

inline bool try_to_sync_first(uint32_t) { return false; }

inline void fence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
inline void fence_device() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
inline void fence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

inline bool is_on_own_stack(const void *place) {
  return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void *)place);
}

// The compiler plugin replaces these comments: see lowering/lockstep_waits.cpp.

inline Lanes yield() {
  Lanes running;
  __asm__ volatile("; libtarget: yield" : "=v"(running));
  return running;
}

inline Lanes yield_in_critical() {
  Lanes running;
  __asm__ volatile("; libtarget: yield in critical" : "=v"(running));
  return running;
}

uint64_t dispatch_id() __asm__("llvm.amdgcn.dispatch.id");

/// Each queue counts its own dispatches, and has its own packets.
inline uint64_t launch_id() {
  return reinterpret_cast<uintptr_t>(__builtin_amdgcn_dispatch_ptr()) + (dispatch_id() << 48U);
}

inline void *opaque(void *pointer) {
  __asm__("" : "+v"(pointer));
  return pointer;
}

inline void pause() { __builtin_amdgcn_s_sleep(2); }
inline uint64_t ticks() { return __builtin_readsteadycounter(); }

// In amd_failure.cpp.

[[noreturn]] void end_kernel();
[[noreturn]] void fail(const char *message, const char *file, uint32_t line, const char *function);

} // namespace libtarget::gpu

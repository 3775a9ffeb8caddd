/// NVIDIA's side of gpu.h, for sm_70 and later, whose lanes make progress on their own.
#pragma once

extern "C" [[noreturn]] void __assertfail(const char *message, const char *file, uint32_t line,
                                          const char *function, size_t character_size);

namespace libtarget::gpu {

constexpr bool kLanesRunInLockstep = false;

inline uint32_t thread_id(Axis axis = kX) {
  return along(axis, __nvvm_read_ptx_sreg_tid_x(), __nvvm_read_ptx_sreg_tid_y(),
               __nvvm_read_ptx_sreg_tid_z());
}

inline uint32_t block_size(Axis axis = kX) {
  return along(axis, __nvvm_read_ptx_sreg_ntid_x(), __nvvm_read_ptx_sreg_ntid_y(),
               __nvvm_read_ptx_sreg_ntid_z());
}

inline uint32_t block_id(Axis axis = kX) {
  return along(axis, __nvvm_read_ptx_sreg_ctaid_x(), __nvvm_read_ptx_sreg_ctaid_y(),
               __nvvm_read_ptx_sreg_ctaid_z());
}

inline uint32_t block_count(Axis axis = kX) {
  return along(axis, __nvvm_read_ptx_sreg_nctaid_x(), __nvvm_read_ptx_sreg_nctaid_y(),
               __nvvm_read_ptx_sreg_nctaid_z());
}

inline uint32_t warp_size() { return 32; }
inline uint32_t lane_id() { return __nvvm_read_ptx_sreg_laneid(); }
inline Lanes active_lanes() { return __nvvm_activemask(); }
inline Lanes ballot(Lanes lanes, bool vote) { return __nvvm_vote_ballot_sync(lanes, vote); }

inline int32_t read_lane(Lanes lanes, int32_t value, uint32_t lane) {
  return __nvvm_shfl_sync_idx_i32(lanes, value, static_cast<int32_t>(lane), 31);
}

inline void sync_warp(Lanes lanes) { __nvvm_bar_warp_sync(lanes); }
inline void reconverge() {}
inline void sync_block_aligned() { __syncthreads(); }
inline void sync_block() { __nvvm_barrier_sync(1); }

inline bool try_to_sync_first(uint32_t threads) {
  if (threads % warp_size() != 0)
    return false;
  __nvvm_barrier_sync_cnt(2, threads);
  return true;
}

inline void fence_block() { __nvvm_membar_cta(); }
inline void fence_device() { __nvvm_membar_gl(); }
inline void fence_system() { __nvvm_membar_sys(); }

inline bool is_on_own_stack(const void *place) { return __nvvm_isspacep_local(place); }
inline Lanes yield() { return ~Lanes{0}; }
inline Lanes yield_in_critical() { return ~Lanes{0}; }
inline uint64_t launch_id() { return __nvvm_read_ptx_sreg_gridid(); }
inline void *opaque(void *pointer) {
  __asm__("" : "+l"(pointer));
  return pointer;
}

inline void pause() { __nvvm_nanosleep(64); }
inline uint64_t ticks() { return __nvvm_read_ptx_sreg_globaltimer(); }

[[noreturn]] inline void end_kernel() { __builtin_trap(); }

[[noreturn]] inline void fail(const char *message, const char *file, uint32_t line,
                              const char *function) {
  __assertfail(message, file, line, function, 1);
}

} // namespace libtarget::gpu

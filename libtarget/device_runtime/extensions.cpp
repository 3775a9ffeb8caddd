// LLVM's extensions: <ompx.h> and dynamic group memory. They keep no state, and so also serve
// `ompx_bare` regions.
#include "gpu.h"

namespace libtarget::gpu {

/// Having no definition makes it the memory whose size the launch gives.
extern "C" [[gnu::aligned(16)]] Shared<char[]> __tgt_dynamic_group_memory;

TGT_ENTRY void *llvm_omp_target_dynamic_shared_alloc() {
  return &generic(__tgt_dynamic_group_memory[0]);
}

TGT_ENTRY uint32_t ompx_thread_id(Axis axis) { return thread_id(axis); }
TGT_ENTRY uint32_t ompx_block_dim(Axis axis) { return block_size(axis); }
TGT_ENTRY uint32_t ompx_block_id(Axis axis) { return block_id(axis); }
TGT_ENTRY uint32_t ompx_grid_dim(Axis axis) { return block_count(axis); }

TGT_ENTRY void ompx_sync_block(int32_t) { sync_block_aligned(); }
TGT_ENTRY void ompx_sync_block_acq_rel() { sync_block_aligned(); }
TGT_ENTRY void ompx_sync_block_divergent(int32_t) { sync_block(); }

TGT_ENTRY Lanes ompx_ballot_sync(Lanes lanes, int32_t vote) { return ballot(lanes, vote != 0); }

#define TGT_SHUFFLE(suffix, Value, Bits)                                                           \
  TGT_ENTRY Value ompx_shfl_down_sync_##suffix(Lanes lanes, Value value, uint32_t distance,        \
                                               uint32_t width) {                                   \
    return __builtin_bit_cast(                                                                     \
        Value, shuffle_down(lanes, __builtin_bit_cast(Bits, value), distance, width));             \
  }

TGT_SHUFFLE(i, int32_t, int32_t)
TGT_SHUFFLE(f, float, int32_t)
TGT_SHUFFLE(l, int64_t, int64_t)
TGT_SHUFFLE(d, double, int64_t)

} // namespace libtarget::gpu

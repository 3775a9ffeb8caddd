/// The structs and numbers that clang 22 and flang 22 hand to a device runtime.
#pragma once

#include "gpu.h"

namespace libtarget::gpu {

/// `ident_t`, which nothing here reads.
struct Location;

/// Compiled code only hands a thread's global number back to us. So a region's body gets this one,
/// which tells a loop where it is without a look at shared memory, and all other code gets 0.
constexpr int32_t kThreadInRegion = -2;

/// `KernelEnvironmentTy`, as far as it is read. LLVM's OpenMP optimiser rewrites the first three.
struct KernelEnvironment {
  static constexpr uint8_t kGeneric = 1; ///< Written for one thread, which starts parallel regions.
  static constexpr uint8_t kSpmd = 2; ///< All threads run it. With kGeneric: the optimiser's doing.

  bool needs_our_worker_loop;
  bool may_nest;
  uint8_t mode;
};

/// `KernelLaunchEnvironmentTy`, and one more counter. The host zeroes the counters.
struct LaunchEnvironment {
  uint32_t bytes_claimed; ///< Of the variables that all teams share, by those who initialise them.
  uint32_t teams_reduced; ///< Or 1 while a team has its turn.
  /// Those variables, and then each team's place in a reduction.
  char *buffer;
  uint32_t bytes_initialised;
};

/// `omp_sched_t`.
enum class Schedule : uint32_t { kStatic = 1, kDynamic, kGuided, kAuto };
constexpr uint32_t kMonotonicSchedule = 0x8000'0000;

/// `sched_type`, which a loop's call carries.
struct LoopKind {
  static constexpr int32_t kStaticChunked = 33;
  static constexpr int32_t kStatic = 34;
  static constexpr int32_t kDynamic = 35;
  static constexpr int32_t kGuided = 36;
  static constexpr int32_t kRuntime = 37;
  static constexpr int32_t kGuidedSimd = 46;
  static constexpr int32_t kRuntimeSimd = 47;
  static constexpr int32_t kFirstOrdered = 65;
  static constexpr int32_t kDistribute = 92;

  static int32_t without_modifiers(int32_t kind) { return kind & ((1 << 29) - 1); }
};

} // namespace libtarget::gpu

// The optimiser knows these by name: it folds some, and adds calls to others.
TGT_ENTRY int8_t __kmpc_is_spmd_exec_mode();
TGT_ENTRY void *__kmpc_alloc_shared(size_t bytes);
TGT_ENTRY void __kmpc_free_shared(void *memory, size_t bytes);
TGT_ENTRY [[omp::assume("ompx_aligned_barrier")]] void
__kmpc_barrier_simple_spmd(libtarget::gpu::Location *, int32_t);

// A kernel's start and end, and its parallel regions.
//
// LLVM's OpenMP optimiser reads the calls to these functions, and may turn a generic kernel into an
// SPMD one or give it a worker loop of its own. It must see them once only, so the two that start a
// kernel and a region are always inlined before it runs again.
#include "team.h"

namespace libtarget::gpu {

namespace {

/// What `__kmpc_target_init` tells a thread that is to run the kernel's code.
constexpr int32_t kRunUserCode = -1;

/// Calls a region's body with the arguments from `__kmpc_get_shared_variables`. LLVM may pass a
/// mere token for it, if it has made the worker loop itself.
using Wrapper = void (*)(uint16_t, uint32_t thread);

/// What the workers are to do next. Null ends them.
TGT_SHARED(void *, work);
TGT_SHARED(void **, work_arguments);

void start_thread() {
  team::frames[thread_id()] = nullptr;
  detached::start_thread();
}

void start_team(const KernelConfiguration &kernel, KernelLaunchEnvironment *launch) {
  team::mode = kernel.mode;
  team::may_nest = kernel.may_nest;
  team::launch = launch;
  team::level = 0;
  team::threads_wanted = 0;
  team_controls() = Controls();
  team::has_frames = false;
  team::is_in_doacross = false;
  team::barrier_word = 0;
  team::stack_bytes = 0;
}

void run_on_workers(void *wrapper, void **arguments, size_t count) {
  // Flang makes none by itself, and the workers would take that for the kernel's end.
  if (!wrapper)
    stop("a parallel region has no entry for the team's other threads; build with tgt flags");
  // They cannot read this thread's stack.
  const size_t bytes = count * sizeof(void *);
  void **copies = static_cast<void **>(__kmpc_alloc_shared(bytes));
  for (size_t i = 0; i < count; ++i)
    copies[i] = arguments[i];
  work_arguments = copies;
  work = wrapper;
  sync_block();
  sync_block();
  __kmpc_free_shared(copies, bytes);
}

/// One thread's way through a parallel construct.
class Region {
public:
  [[gnu::always_inline]] Region(bool is_nested, uint32_t threads_wanted) : is_nested_(is_nested) {
    if (is_nested_) {
      frame_ = {controls(), nesting_depth() + 1};
      set_frame(&frame_);
    } else if (__kmpc_is_spmd_exec_mode()) {
      set_spmd_region(1, threads_wanted);
    } else {
      team::level = 1;
      team::threads_wanted = threads_wanted;
      // The region inherits the controls of the explicit task that starts it.
      if (outer_) {
        frame_.controls = team_controls();
        team_controls() = outer_->controls;
        set_frame(nullptr);
      }
    }
  }

  [[gnu::always_inline]] ~Region() {
    if (is_nested_) {
      detached::wait_for_region();
      set_frame(outer_);
      return;
    }
    end_implicit_task();
    if (__kmpc_is_spmd_exec_mode()) {
      set_spmd_region(0, 0);
      return;
    }
    team::level = 0;
    if (outer_) {
      team_controls() = frame_.controls;
      set_frame(outer_);
    }
  }

private:
  const bool is_nested_;
  Frame *const outer_ = current_frame();
  Frame frame_;
};

} // namespace

// The optimiser folds these, or adds calls to them. If one is gone by then, it leaves a kernel half
// rewritten. So `__kmpc_target_init` calls them, and being weak keeps those calls until the link.
#define TGT_KEPT TGT_ENTRY [[gnu::weak]]

TGT_KEPT int8_t __kmpc_is_spmd_exec_mode() { return is_spmd(team::mode) ? 1 : 0; }

TGT_KEPT uint32_t __kmpc_get_hardware_thread_id_in_block() { return thread_id(); }
TGT_KEPT uint32_t __kmpc_get_hardware_num_threads_in_block() { return block_size(); }
TGT_KEPT uint32_t __kmpc_get_warp_size() { return warp_size(); }
TGT_KEPT void __kmpc_barrier_simple_spmd(Location *, int32_t) { sync_block_aligned(); }
TGT_KEPT void __kmpc_barrier_simple_generic(Location *, int32_t) { sync_block(); }

/// Whether this worker is one of the region's threads.
TGT_KEPT bool __kmpc_kernel_parallel(void **wrapper) {
  *wrapper = work;
  return thread_id() < region_size();
}

TGT_KEPT void __kmpc_kernel_end_parallel() { end_implicit_task(); }

TGT_ENTRY uint32_t __kmpc_get_hardware_num_blocks() { return block_count(); }
TGT_ENTRY int32_t __kmpc_global_thread_num(Location *) { return 0; }
TGT_ENTRY void __kmpc_get_shared_variables(void ***arguments) { *arguments = work_arguments; }

/// The loop that the optimiser writes too, except that it can call the regions directly.
static void serve_as_worker() {
  const uint32_t thread = __kmpc_get_hardware_thread_id_in_block();
  if (thread + __kmpc_get_warp_size() >= __kmpc_get_hardware_num_threads_in_block())
    return;
  for (;;) {
    __kmpc_barrier_simple_generic(nullptr, 0);
    void *wrapper = nullptr;
    const bool is_wanted = __kmpc_kernel_parallel(&wrapper);
    if (!wrapper)
      return;
    if (is_wanted) {
      reinterpret_cast<Wrapper>(wrapper)(0, thread);
      __kmpc_kernel_end_parallel();
    }
    __kmpc_barrier_simple_generic(nullptr, 0);
  }
}

TGT_ENTRY [[gnu::always_inline]] int32_t __kmpc_target_init(const KernelConfiguration *kernel,
                                                            KernelLaunchEnvironment *launch) {
  start_thread();
  if (is_spmd(kernel->mode)) {
    if (thread_id() == 0)
      start_team(*kernel, launch);
    __kmpc_barrier_simple_spmd(nullptr, 0);
    __builtin_assume(team::level == 0);
    return kRunUserCode;
  }
  if (thread_id() == ((block_size() - 1) & ~(warp_size() - 1))) {
    start_team(*kernel, launch);
    return kRunUserCode;
  }
  // The optimiser takes the block to be as large as the kernel allows, so that check is not enough.
  if (thread_id() >= worker_count())
    return INT32_MAX;
  if (kernel->uses_state_machine)
    serve_as_worker();
  return static_cast<int32_t>(thread_id());
}

/// The compiler's plugin calls this first in a constructor or a destructor, which runs alone.
TGT_ENTRY void __tgt_start_lone_thread() {
  start_thread();
  start_team({.may_nest = true, .mode = ExecutionMode::kSpmd}, nullptr);
}

/// And this in an `ompx_bare` kernel, which is one parallel region from start to end.
TGT_ENTRY void __tgt_start_bare_team() {
  start_thread();
  if (thread_id(kX) + thread_id(kY) + thread_id(kZ) == 0) {
    start_team({.may_nest = true, .mode = ExecutionMode::kSpmd}, nullptr);
    team::level = 1;
    // The rows of a block would each take their first thread for the stack's owner.
    team::stack_bytes = kSharedStackBytes;
  }
  sync_block_aligned();
}

TGT_ENTRY void __kmpc_target_deinit() {
  detached::wait_for_region();
  if (__kmpc_is_spmd_exec_mode())
    return;
  work = nullptr;
  sync_block();
}

TGT_ENTRY [[gnu::always_inline]] void __kmpc_parallel_60(Location *, int32_t, int32_t if_clause,
                                                         int32_t num_threads, int32_t,
                                                         void *function, void *wrapper,
                                                         void **arguments, size_t count,
                                                         int32_t is_strict) {
  const bool is_nested = team::may_nest && is_in_region();
  uint32_t wanted = num_threads > 0 ? num_threads : controls().threads;
  if (if_clause == 0 || !controls().may_be_active)
    wanted = 1;

  const Region region(is_nested, wanted);
  if (is_strict != 0 && team_size() < wanted)
    stop("a parallel region has fewer threads than num_threads(strict: ...) demands");
  if (!__kmpc_is_spmd_exec_mode() && team_size() > 1)
    run_on_workers(wrapper, arguments, count);
  else if (is_nested || !__kmpc_is_spmd_exec_mode() || wanted == 0 || thread_id() < wanted)
    call_outlined(reinterpret_cast<uintptr_t>(function), arguments);
}

} // namespace libtarget::gpu

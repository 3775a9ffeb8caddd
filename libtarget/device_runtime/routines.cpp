// The omp_* routines about threads, teams, tasks and time.
#include "team.h"

namespace libtarget::gpu {
namespace {

int32_t active_level() { return is_in_region() && region_size() > 1 ? 1 : 0; }

} // namespace

Controls &own_controls() {
  if (!current_frame() && is_in_region()) {
    auto *frame = static_cast<Frame *>(allocate_or_stop(sizeof(Frame)));
    *frame = {team_controls()};
    set_frame(frame);
  }
  return const_cast<Controls &>(controls());
}

// LLVM merges a function's calls to these, even across a region's body that it has inlined there.
#define TGT_INLINED TGT_ENTRY [[gnu::always_inline]]

TGT_ENTRY uint32_t omp_get_thread_num() { return thread_number(); }
TGT_INLINED uint32_t omp_get_num_threads() { return team_size(); }
TGT_ENTRY uint32_t omp_get_thread_limit() { return thread_limit(); }
TGT_ENTRY uint32_t omp_get_num_procs() { return block_size(); }

TGT_ENTRY uint32_t omp_get_max_threads() {
  return controls().threads != 0 ? controls().threads : thread_limit();
}

TGT_ENTRY void omp_set_num_threads(int32_t count) { own_controls().threads = max(count, 1); }
TGT_ENTRY int32_t omp_get_dynamic() { return controls().is_dynamic; }
TGT_ENTRY void omp_set_dynamic(int32_t is_dynamic) { own_controls().is_dynamic = is_dynamic != 0; }
TGT_ENTRY int32_t omp_get_cancellation() { return 0; }

TGT_ENTRY void omp_get_schedule(uint32_t *schedule, int32_t *chunk) {
  *schedule = controls().schedule;
  *chunk = controls().chunk;
}

TGT_ENTRY void omp_set_schedule(uint32_t schedule, int32_t chunk) {
  Controls &own = own_controls();
  own.schedule = schedule;
  own.chunk = max(chunk, Schedule{schedule & ~kMonotonicSchedule} == Schedule::kStatic ? 0 : 1);
}

TGT_INLINED int32_t omp_get_level() { return nesting_level(); }
TGT_INLINED int32_t omp_get_active_level() { return active_level(); }
TGT_INLINED int32_t omp_in_parallel() { return active_level(); }
TGT_ENTRY int32_t omp_get_supported_active_levels() { return 1; }
TGT_ENTRY int32_t omp_get_max_active_levels() { return controls().may_be_active; }
TGT_ENTRY int32_t omp_get_nested() { return 0; }

TGT_ENTRY void omp_set_max_active_levels(int32_t levels) {
  if (levels >= 0)
    own_controls().may_be_active = levels != 0;
}

TGT_ENTRY void omp_set_nested(int32_t is_nested) {
  if (is_nested != 0)
    omp_set_max_active_levels(1);
}

TGT_INLINED int32_t omp_get_ancestor_thread_num(int32_t wanted) {
  if (wanted < 0 || wanted > nesting_level())
    return -1;
  return wanted == active_level() && wanted != 0 ? static_cast<int32_t>(thread_id()) : 0;
}

TGT_INLINED int32_t omp_get_team_size(int32_t wanted) {
  if (wanted < 0 || wanted > nesting_level())
    return -1;
  return wanted == 1 ? static_cast<int32_t>(region_size()) : 1;
}

TGT_ENTRY uint32_t omp_get_team_num() { return block_id(); }
TGT_ENTRY uint32_t omp_get_num_teams() { return block_count(); }
TGT_ENTRY uint32_t omp_get_max_teams() { return 0; } // nteams-var, which no device code can set.
TGT_ENTRY uint32_t omp_get_teams_thread_limit() { return thread_limit(); }

TGT_INLINED int32_t omp_in_final() { return current_frame() && current_frame()->is_final; }
TGT_ENTRY int32_t omp_in_explicit_task() { return current_frame() && current_frame()->is_explicit; }
TGT_ENTRY int32_t omp_get_max_task_priority() { return 0; }

TGT_ENTRY int32_t omp_get_default_device() { return controls().default_device; }
TGT_ENTRY void omp_set_default_device(int32_t device) { own_controls().default_device = device; }

/// `omp_control_tool_notool`: OMPT's tools run on the host.
TGT_ENTRY int32_t omp_control_tool(int32_t, int32_t, void *) { return -2; }

// Threads are not bound, and there are no places.

TGT_ENTRY int32_t omp_get_proc_bind() { return 0; }
TGT_ENTRY int32_t omp_get_num_places() { return 0; }
TGT_ENTRY int32_t omp_get_place_num() { return -1; }
TGT_ENTRY int32_t omp_get_place_num_procs(int32_t) { return 0; }
TGT_ENTRY void omp_get_place_proc_ids(int32_t, int32_t *) {}
TGT_ENTRY int32_t omp_get_partition_num_places() { return 0; }
TGT_ENTRY void omp_get_partition_place_nums(int32_t *) {}

TGT_ENTRY double omp_get_wtick() { return 1.0 / static_cast<double>(ticks_per_second()); }
TGT_ENTRY double omp_get_wtime() { return static_cast<double>(ticks()) * omp_get_wtick(); }

} // namespace libtarget::gpu

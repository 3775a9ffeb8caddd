#include "openmp/teams_shortcuts.h"

#include "support/setting_values.h"

#include <cstdlib>

namespace libtarget::openmp {
namespace {

bool needs_a_league(const ImageNeeds &needs) {
  return std::getenv("KMP_TEAMS_THREAD_LIMIT") || std::getenv("KMP_CONSISTENCY_CHECK") ||
         needs.include("__kmpc_dist", "__kmpc_team_", "__kmpc_omp_task", "__kmpc_push_num_teams_",
                       "omp_get_thread_limit", "omp_set_num_", "omp_set_dynamic", "omp_set_max_",
                       "omp_set_nested", "omp_set_schedule");
}

bool needs_all_threads(const ImageNeeds &needs) {
  const char *dynamic = std::getenv("OMP_DYNAMIC");
  return (dynamic && parse_switch(dynamic) != true) ||
         needs.include("omp_get_thread_num", "omp_get_num_threads", "omp_get_team_size",
                       "omp_get_level", "omp_get_active_level", "omp_get_ancestor_",
                       "omp_in_parallel", "__kmpc_push_num_threads_", "__kmpc_push_proc_bind",
                       "__kmpc_cancel");
}

} // namespace

TeamsShortcuts teams_shortcuts_for(const ImageNeeds &needs) {
  if (!needs.include("__kmpc_fork_teams") || needs_a_league(needs))
    return TeamsShortcuts::kNone;
  return needs_all_threads(needs) ? TeamsShortcuts::kLeague : TeamsShortcuts::kThreads;
}

} // namespace libtarget::openmp

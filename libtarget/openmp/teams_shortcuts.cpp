#include "openmp/teams_shortcuts.h"

#include "openmp/libomp.h"
#include "support/loaded_object.h"
#include "support/setting_values.h"

#include <cstdlib>

namespace libtarget::openmp {
namespace {

/// Such a function calls libomp itself, where a `distribute` loop would find no team.
bool may_be_other_openmp_code(std::string_view name) {
  if (name.starts_with("__kmpc_") || name.starts_with("omp_") || name.starts_with("__llvm_omp_"))
    return false;
  const auto *function = libomp::find<const char>(std::string(name).c_str());
  const std::optional<LoadedObject> library = LoadedObject::containing(function);
  return !library || library->reaches("__kmpc_fork_call");
}

bool needs_a_league(const ImageNeeds &needs) {
  return std::getenv("KMP_TEAMS_THREAD_LIMIT") || std::getenv("KMP_CONSISTENCY_CHECK") ||
         needs.include("__kmpc_dist", "__kmpc_team_", "__kmpc_omp_task", "__kmpc_push_num_teams_",
                       "omp_get_thread_limit", "omp_set_num_", "omp_set_dynamic", "omp_set_max_",
                       "omp_set_nested", "omp_set_schedule") ||
         std::ranges::any_of(needs.names(), may_be_other_openmp_code);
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

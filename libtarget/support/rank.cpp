#include "support/rank.h"

#include "support/setting_values.h"

namespace libtarget {
namespace {

std::optional<int> first_of(std::initializer_list<const char *> variables) {
  for (const char *variable : variables) {
    if (const std::optional<uint64_t> value = number_from_environment(variable);
        value && *value <= INT32_MAX)
      return static_cast<int>(*value);
  }
  return std::nullopt;
}

} // namespace

// Slurm's come last: under an `mpirun` in a batch script, they are the script's own.

std::optional<int> job_rank() {
  return first_of({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"});
}

std::optional<int> local_rank() {
  return first_of({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                   "PALS_LOCAL_RANKID", "SLURM_LOCALID"});
}

} // namespace libtarget

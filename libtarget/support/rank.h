/// This process's place in a parallel job, as its launcher tells it in the environment.
#pragma once

#include <optional>

namespace libtarget {

std::optional<int> job_rank();
/// Among the job's processes on this machine.
std::optional<int> local_rank();

} // namespace libtarget

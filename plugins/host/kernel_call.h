/// Runs a launch to its end.
#pragma once

#include "host/scheduler.h"
#include "support/status.h"

namespace libtarget::host {

/// Whether `run_kernel` would make just one call, on the calling thread.
inline bool is_single_call(const tgt_plugin_launch &launch) {
  const tgt_dim3 groups = launch.grid->groups;
  return launch.convention != TGT_CALL_SIGNATURE || (groups.x | groups.y | groups.z) == 1;
}

/// The grid has at least one group. After a group fails, those not yet begun are skipped.
Status run_kernel(Scheduler &scheduler, const tgt_plugin_launch &launch);

/// A launch whose arguments outlive the call that brought them. Reusing one allocates nothing.
class SavedLaunch {
public:
  void save(const tgt_plugin_launch &launch);
  const tgt_plugin_launch &get() const { return launch_; }

private:
  tgt_plugin_launch launch_{};
  tgt_grid grid_{};
  std::vector<tgt_arg> args_;
  std::vector<std::byte> values_;
};

} // namespace libtarget::host

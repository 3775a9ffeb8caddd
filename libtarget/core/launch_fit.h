/// The tests that a launch must pass, without the messages, for inlining into warm paths.
#pragma once

#include "core/range_check.h"

namespace libtarget {

inline bool is_within(const tgt_dim3 &extent, const tgt_dim3 &limit) {
  return extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z;
}

[[gnu::always_inline]] inline bool fits(const tgt_grid &grid, const tgt_device_properties &limits) {
  const uint64_t items = uint64_t{grid.group_size.x} * grid.group_size.y * grid.group_size.z;
  return items != 0 && items <= limits.max_group_items &&
         is_within(grid.group_size, limits.max_group_size) &&
         is_within(grid.groups, limits.max_groups) && grid.shared_bytes <= limits.max_shared_bytes;
}

inline bool has_fitting_size(const tgt_parameter &parameter, tgt_arg arg) {
  return parameter.kind == TGT_PARAMETER_VALUE ? arg.size == parameter.size
                                               : arg.size >= parameter.size || arg.size == 0;
}

inline size_t misalignment(const tgt_parameter &parameter, tgt_arg arg) {
  return reinterpret_cast<uintptr_t>(arg.data) & (parameter.alignment - 1);
}

/// Whether the arguments fit, with buffers that this thread has checked before. Takes no lock.
[[gnu::always_inline]] inline bool are_known_to_fit(Device &device, const tgt_kernel &signature,
                                                    const tgt_arg *args) {
  const RangeCheck memory(&device, Access::kLaunch);
  for (const tgt_parameter &parameter :
       std::span(signature.parameters, signature.parameter_count)) {
    const tgt_arg arg = *args++;
    if (misalignment(parameter, arg) != 0 || !has_fitting_size(parameter, arg)) [[unlikely]]
      return false;
    if (parameter.kind == TGT_PARAMETER_VALUE ? !arg.data : !memory.has_passed(arg.data, arg.size))
        [[unlikely]]
      return false;
  }
  return true;
}

} // namespace libtarget

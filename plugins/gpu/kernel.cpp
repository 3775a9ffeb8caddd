#include "gpu/kernel.h"

#include <algorithm>

namespace libtarget::gpu {
namespace {

[[gnu::cold]] Status refuse(const Kernel &kernel, const std::string &reason) {
  return fail(TGT_ERROR_INVALID_ARGUMENT, "cannot launch kernel '{}': {}", kernel.name, reason);
}

uint64_t longest_axis(const tgt_grid &grid) {
  return std::max({uint64_t{grid.groups.x} * grid.group_size.x,
                   uint64_t{grid.groups.y} * grid.group_size.y,
                   uint64_t{grid.groups.z} * grid.group_size.z});
}

} // namespace

Result<std::shared_ptr<Function>> FunctionTable::find(Context &context, NativeFunction *native) {
  // Without the lock, as a driver may load the function's code only now.
  FunctionLimits limits;
  TGT_TRY(context.call(&Driver::read_limits, native, limits));
  const Lock lock(mutex_);
  if (functions_.size() >= next_sweep_) {
    std::erase_if(functions_, [](const auto &entry) { return entry.second.expired(); });
    next_sweep_ = std::max(next_sweep_, 2 * functions_.size());
  }
  std::weak_ptr<Function> &known = functions_[native];
  std::shared_ptr<Function> function = known.lock();
  if (!function)
    known = function = std::make_shared<Function>(native, limits);
  return function;
}

Status Kernel::check_signature(const tgt_plugin_launch &launch) const {
  if (!parameter_sizes || !launch.parameters)
    return {};
  if (launch.arg_count != parameter_sizes->size())
    return refuse(*this, fmt::format("its signature has {} parameters, but the wrapped function "
                                     "has {}",
                                     launch.arg_count, parameter_sizes->size()));
  for (size_t i = 0; i < launch.arg_count; ++i) {
    const bool is_value = launch.parameters[i].kind == TGT_PARAMETER_VALUE;
    if (const size_t size = is_value ? launch.args[i].size : sizeof(void *);
        size != (*parameter_sizes)[i])
      return refuse(*this, fmt::format("parameter {} has {} bytes in its signature, but {} in the "
                                       "wrapped function",
                                       i, size, (*parameter_sizes)[i]));
  }
  return {};
}

Status Kernel::prepare(Context &context, const tgt_grid &grid) const {
  const FunctionLimits &limits = function->limits();
  const DeviceDescription &device = context.description();
  const uint32_t items = grid.group_size.x * grid.group_size.y * grid.group_size.z;
  if (items > static_cast<uint32_t>(limits.group_items)) [[unlikely]]
    return refuse(*this, fmt::format("a group has {} work-items, and this kernel's registers or "
                                     "launch bounds allow at most {}",
                                     items, limits.group_items));
  if (longest_axis(grid) > device.max_axis_items) [[unlikely]]
    return refuse(*this, fmt::format("the grid has {} work-items along one axis, and the device "
                                     "allows at most {}",
                                     longest_axis(grid), device.max_axis_items));
  if (grid.shared_bytes + limits.static_shared_bytes > device.properties.max_shared_bytes)
      [[unlikely]]
    return refuse(*this, fmt::format("it asks for {} of shared memory beside its own {}, and the "
                                     "device allows {} in all",
                                     format_bytes(grid.shared_bytes),
                                     format_bytes(limits.static_shared_bytes),
                                     format_bytes(device.properties.max_shared_bytes)));
  return function->allow_shared(static_cast<int>(grid.shared_bytes), [&](int bytes) -> Status {
    // The function's owner may have raised it further since we looked.
    FunctionLimits now;
    TGT_TRY(context.call(&Driver::read_limits, function->native(), now));
    if (now.dynamic_shared_bytes >= bytes)
      return {};
    return context.call(&Driver::raise_shared_limit, function->native(), bytes);
  });
}

} // namespace libtarget::gpu

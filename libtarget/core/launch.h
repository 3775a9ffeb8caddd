#pragma once

#include "core/foreign_kernels.h"
#include "core/queue.h"
#include "core/registry.h"

namespace libtarget {

constexpr tgt_grid kSingleItem = {sizeof(tgt_grid), 0, {1, 1, 1}, {1, 1, 1}};

/// The kernel that the host knows by `address`. Loads its image on first use; after that it takes
/// no lock and looks up no name.
inline Result<const Kernel *> find_kernel(Device &device, const void *address) {
  if (const Kernel *kernel = device.kernels().find(address)) [[likely]]
    return kernel;
  return find_uncached_kernel(device, address);
}

[[gnu::cold]] Status launch_observed(Queue queue, const tgt_plugin_launch &launch,
                                     const char *site);

inline Status submit_launch(Queue queue, const tgt_plugin_launch &launch, const char *site) {
  if (Observer::any()) [[unlikely]]
    return launch_observed(queue, launch, site);
  return queue.device->driver().call(&tgt_plugin::launch, queue.stream, &launch);
}

/// Launches a kernel that has no signature to check.
inline Status launch_words(Queue queue, const Kernel &kernel, tgt_calling_convention convention,
                           const tgt_grid &grid, std::span<const tgt_arg> args,
                           const char *site = nullptr) {
  return submit_launch(queue,
                       {sizeof(tgt_plugin_launch), convention, kernel.handle, kernel.name, &grid,
                        args.data(), nullptr, args.size()},
                       site);
}

/// Refuses a signature that launches could not be checked against.
Status check_signature(const tgt_kernel &signature, tgt_status if_unsound);

/// Those of a kernel's `bounds` that apply to `device`, or null.
const tgt_launch_bounds *bounds_on(const Device &device, std::span<const tgt_launch_bounds> bounds);

/// Refuses a grid beyond the device's limits.
Status check_grid(const Device &device, const Kernel &kernel, const tgt_grid &grid);

/// Also refuses a grid beyond the kernel's bounds, and arguments that do not fit its signature.
/// Buffers must pass a RangeCheck; those with a direction other than TGT_MAP_NONE are the host's.
Status check_launch(Device &device, const Kernel &kernel, const tgt_grid &grid,
                    std::span<const tgt_arg> args, const uint8_t *directions = nullptr);

/// Launches what `check_launch` has passed.
inline Status launch_checked(Queue queue, const Kernel &kernel, const tgt_grid &grid,
                             std::span<const tgt_arg> args) {
  if (std::min({grid.groups.x, grid.groups.y, grid.groups.z}) == 0) [[unlikely]]
    return {};
  return submit_launch(queue,
                       {sizeof(tgt_plugin_launch), TGT_CALL_SIGNATURE, kernel.handle, kernel.name,
                        &grid, args.data(), kernel.signature->parameters, args.size()},
                       nullptr);
}

} // namespace libtarget

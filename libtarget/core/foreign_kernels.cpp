#include "core/foreign_kernels.h"

#include "core/launch.h"
#include "core/registry.h"

namespace libtarget {
namespace {

struct Wrapper {
  Device *device;
  std::vector<std::string> names; ///< The parameters', then the kernel's.
  std::vector<tgt_parameter> parameters;
  tgt_kernel handle;
  Kernel kernel;
};

struct Wrappers final : ForkParticipant {
  Mutex mutex;
  std::map<const void *, std::unique_ptr<Wrapper>> by_handle;
  /// Apart from the devices' own caches, which only the registry may change.
  std::array<Lazy<KernelCache>, kMaxDevices> caches;

  void on_fork(tgt_fork_phase phase) override { hold_across_fork(mutex, phase); }
};

constinit Lazy<Wrappers> the_wrappers;

std::unique_ptr<Wrapper> copy_signature(Device &device, const tgt_kernel &signature) {
  auto wrapper = std::make_unique<Wrapper>(Wrapper{&device});
  wrapper->parameters.assign(signature.parameters,
                             signature.parameters + signature.parameter_count);
  wrapper->names.reserve(signature.parameter_count + size_t{1});
  const auto keep = [&](const char *name, const char *otherwise) {
    return wrapper->names.emplace_back(name ? name : otherwise).c_str();
  };
  for (tgt_parameter &parameter : wrapper->parameters)
    parameter.name = keep(parameter.name, "");
  wrapper->handle = {TGT_HANDLE_VERSION, signature.parameter_count, wrapper->parameters.data(),
                     keep(signature.name, "(wrapped)")};
  wrapper->kernel = {.name = wrapper->handle.name, .signature = &wrapper->handle};
  return wrapper;
}

/// Null if the address is no wrapped kernel.
Result<const Kernel *> find_wrapped(Wrappers &wrappers, Device &device, const void *address) {
  KernelCache &cache = wrappers.caches[device.id()].get();
  if (const Kernel *kernel = cache.find(address)) [[likely]]
    return kernel;
  const Lock lock(wrappers.mutex);
  const auto found = wrappers.by_handle.find(address);
  if (found == wrappers.by_handle.end())
    return static_cast<const Kernel *>(nullptr);
  const Wrapper &wrapper = *found->second;
  if (wrapper.device != &device)
    return fail(TGT_ERROR_NO_IMAGE, "kernel '{}' was wrapped for {}, and cannot run on {}",
                wrapper.kernel.name, wrapper.device->label(), device.label());
  if (!cache.find(address))
    cache.insert(address, wrapper.kernel);
  return &wrapper.kernel;
}

} // namespace

Result<const tgt_kernel *> wrap_kernel(Device &device, void *function,
                                       const tgt_kernel &signature) {
  TGT_TRY(check_signature(signature, TGT_ERROR_INVALID_ARGUMENT));
  if (!device.driver().table->wrap_kernel)
    return fail(TGT_ERROR_UNSUPPORTED, "{} takes no foreign kernels", device.label());
  std::unique_ptr<Wrapper> wrapper = copy_signature(device, signature);
  TGT_TRY(device.driver().call(&tgt_plugin::wrap_kernel, function, wrapper->kernel.name,
                               &wrapper->kernel.handle));
  const tgt_kernel *handle = &wrapper->handle;
  Wrappers &wrappers = get_enrolled(the_wrappers, LockRank::kHandles);
  const Lock lock(wrappers.mutex);
  wrappers.by_handle.emplace(handle, std::move(wrapper));
  return handle;
}

Status release_wrapped_kernel(const tgt_kernel *handle) {
  Wrappers &wrappers = get_enrolled(the_wrappers, LockRank::kHandles);
  Lock lock(wrappers.mutex);
  const auto node = wrappers.by_handle.extract(handle);
  if (!node)
    return fail(TGT_ERROR_INVALID_HANDLE,
                "the kernel has been released, or does not come from tgt_kernel_wrap");
  Device &device = *node.mapped()->device;
  wrappers.caches[device.id()].get().clear();
  lock.unlock();
  device.streams().drain();
  if (const Driver &driver = device.driver(); driver.table->release_kernel)
    driver.table->release_kernel(driver.device, node.mapped()->kernel.handle);
  return {};
}

Result<const Kernel *> find_uncached_kernel(Device &device, const void *address) {
  if (Wrappers *wrappers = the_wrappers.peek()) {
    TGT_TRY_VALUE(kernel, find_wrapped(*wrappers, device, address));
    if (kernel)
      return kernel;
  }
  return Registry::instance().resolve_kernel(device, address);
}

} // namespace libtarget

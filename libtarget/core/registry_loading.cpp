// How a module's image gets onto a device.
#include "core/image_selection.h"
#include "core/launch.h"
#include "core/registry.h"

#include <algorithm>

namespace libtarget {
namespace {

Status cannot_load(const Status &reason, const Image &image, const Device &device) {
  return reason.within(
      fmt::format("cannot load the image for {} on {}", image.describe(), device.label()));
}

} // namespace

Result<std::shared_ptr<LoadedModule>> Registry::load(const ModulePtr &module, Device &device,
                                                     Lock &lock) {
  const Instance &instance = module->instances[&device];
  for (;;) {
    if (module->state == Module::State::kGone)
      return fail(TGT_ERROR_INVALID_HANDLE, "its module has been unloaded");
    if (instance.loaded && !is_another_thread(instance.starter))
      return instance.loaded;
    // Loading takes the dynamic loader's lock, so a thread that holds it loads a copy of its own.
    if (instance.loaded || (is_another_thread(instance.loader) && !may_hold_loader_lock()))
      progress_.wait(lock);
    else
      TGT_TRY(load_and_start(*module, device, lock));
  }
}

Status Registry::load_and_start(Module &module, Device &device, Lock &lock) {
  TGT_TRY(module.problem.copy());
  Instance &instance = module.instances[&device];
  const bool is_loader = instance.loader == std::thread::id();
  if (is_loader)
    instance.loader = std::this_thread::get_id();
  OwnedImage selected;
  Result<std::shared_ptr<LoadedModule>> loaded =
      unless_heap_is_full([&] { return load_best_image(module, device, selected, lock); });
  if (is_loader)
    instance.loader = {};
  progress_.notify_all();
  TGT_TRY(loaded.take_status());

  Status status;
  if (!instance.loaded && module.state != Module::State::kGone)
    status = start(module, *loaded, selected.image, lock);
  const Unlocked unlocked(lock);
  *loaded = nullptr;
  return cannot_load(status, selected.image, device);
}

/// A driver may refuse an image that fits by its header, like a cubin from a newer toolkit, and
/// take the next, like PTX.
Result<std::shared_ptr<LoadedModule>> Registry::load_best_image(Module &module, Device &device,
                                                                OwnedImage &selected, Lock &lock) {
  TGT_TRY_VALUE(ranked, rank_images(device, module.contents.images));
  Status first_refusal;
  for (const Image *image : ranked) {
    if (module.state == Module::State::kGone)
      return fail(TGT_ERROR_INVALID_HANDLE, "its module has been unloaded");
    selected = OwnedImage::copy_of(*image);
    auto made = std::make_shared<LoadedModule>(device, module.contents.symbols);

    // Dropping the last reference unloads the image, which must happen without the lock.
    const Unlocked unlocked(lock);
    const std::shared_ptr<LoadedModule> loaded = std::move(made);
    if (const Status prepared = prepare_image(device, selected); !prepared.ok())
      return first_failure(std::move(first_refusal), cannot_load(prepared, selected.image, device));
    const Status status =
        loaded->load(selected.image, module.format->imports(device, selected.image));
    if (status.ok())
      return loaded;
    first_refusal =
        first_failure(std::move(first_refusal), cannot_load(status, selected.image, device));
    if (status.code() != TGT_ERROR_INVALID_IMAGE && status.code() != TGT_ERROR_NO_IMAGE)
      break;
  }
  return first_refusal;
}

Status Registry::start(Module &module, const std::shared_ptr<LoadedModule> &loaded,
                       const Image &image, Lock &lock) {
  Device &device = loaded->device();
  Instance &instance = module.instances[&device];
  instance.loaded = loaded;
  instance.starter = std::this_thread::get_id();
  lock.unlock();
  Status status = unless_heap_is_full([&] {
    notice_exit_before(module.descriptor, *loaded);
    if (Observer::any()) [[unlikely]]
      loaded->publish(Event::Kind::kImageLoad, image.for_plugin());
    return module.format->bind(*loaded, image);
  });
  lock.lock();
  if (status.ok()) {
    instance.is_bound = true;
    progress_.notify_all();
    const Unlocked unlocked(lock);
    status = unless_heap_is_full([&] { return loaded->start(); });
  }

  instance.starter = {};
  if (status.ok()) {
    module.format->finish_binding(*loaded);
  } else {
    device.kernels().clear();
    module.format->unbind(*loaded);
    instance.loaded = nullptr;
    instance.is_bound = false;
  }
  progress_.notify_all();
  return status;
}

Result<const Kernel *> Registry::resolve_kernel(Device &device, const void *address,
                                                const void *caller) {
  // Outlives the lock, since dropping the last reference unloads the image.
  std::shared_ptr<LoadedModule> loaded;
  Lock lock(mutex_);
  TGT_TRY_VALUE(definition, find_definition(address, caller, "kernel", lock));
  const Symbol symbol = *definition.symbol;
  if (symbol.kind == Symbol::Kind::kGlobal)
    return fail(TGT_ERROR_INVALID_HANDLE, "'{}' is a variable, not a kernel", symbol.name);
  Kernel kernel{.name = symbol.name, .address = address, .abi = definition.module->contents.abi};
  if (symbol.kind == Symbol::Kind::kKernel) {
    kernel.signature = static_cast<const tgt_kernel *>(address);
    kernel.bounds = bounds_on(device, symbol.bounds);
    if (const Status flaw = check_signature(*kernel.signature, TGT_ERROR_INVALID_IMAGE); !flaw.ok())
      return flaw.within(fmt::format("kernel '{}'", symbol.name));
  }

  const ModulePtr module = modules_.at(definition.module->serial);
  TGT_TRY_VALUE(image, load(module, device, lock));
  loaded = std::move(image);
  lock.unlock();
  TGT_TRY_VALUE(handle, loaded->find_kernel(symbol.name));
  kernel.handle = handle;
  kernel.module = loaded.get();
  if (!kernel.signature)
    TGT_TRY(module->format->inspect(*loaded, kernel));
  lock.lock();
  if (module->state == Module::State::kGone)
    return fail(TGT_ERROR_INVALID_HANDLE, "its module has been unloaded");
  const Kernel &kept = loaded->keep(address, kernel);
  // Another library may have come while the lock was released.
  const bool depends_on_caller = caller && definitions_.count(address) > 1;
  const void *key = depends_on_caller ? KernelCache::key_of(address, caller) : address;
  if (!device.kernels().find(key))
    device.kernels().insert(key, kept);
  return &kept;
}

Result<void *> Registry::resolve_global(Device &device, const void *address) {
  Lock lock(mutex_);
  TGT_TRY_VALUE(definition, find_definition(address, nullptr, "variable", lock));
  const Symbol symbol = *definition.symbol;
  if (symbol.kind != Symbol::Kind::kGlobal)
    return fail(TGT_ERROR_INVALID_HANDLE, "'{}' is a kernel, not a variable", symbol.name);
  if (const uint32_t version = static_cast<const tgt_global *>(address)->version;
      version != TGT_HANDLE_VERSION)
    return fail(
        version > TGT_HANDLE_VERSION ? TGT_ERROR_UNSUPPORTED : TGT_ERROR_INVALID_IMAGE,
        "variable '{}': the handle has version {}; this libtarget's TGT_HANDLE_VERSION is {}",
        symbol.name, version, TGT_HANDLE_VERSION);
  const ModulePtr module = modules_.at(definition.module->serial);
  TGT_TRY_VALUE(loaded, load(module, device, lock));
  lock.unlock();
  return loaded->find_global(symbol.name);
}

Status Registry::load_eager_modules(Device &device, uint64_t seen, uint64_t last) {
  Lock lock(mutex_);
  for (auto next = modules_.upper_bound(seen); next != modules_.end() && next->first <= last;
       next = modules_.upper_bound(seen)) {
    const ModulePtr module = next->second;
    seen = next->first;
    if (!module->may_vanish)
      TGT_TRY(load_if_eager(module, device, lock));
  }
  return {};
}

Status Registry::load_eager_modules_of(Device &device, const void *caller) {
  Lock lock(mutex_);
  for (const ModulePtr &module : std::vector(watched_)) {
    if (module->object && module->object->contains(caller))
      TGT_TRY(load_if_eager(module, device, lock));
  }
  return {};
}

Status Registry::load_if_eager(const ModulePtr &module, Device &device, Lock &lock) {
  if (std::ranges::none_of(module->contents.symbols, &Symbol::is_eager))
    return {};
  // Its constructors may need the loader's lock. A thread that holds that lock goes on once the
  // variables are bound, and waits only if it uses one of them.
  const Instance &instance = module->instances[&device];
  while (is_another_thread(instance.starter)) {
    if (instance.is_bound && may_hold_loader_lock())
      return {};
    progress_.wait(lock);
  }
  // Without an image, it is the module's own kernels that have something to report.
  Status status = load(module, device, lock).take_status();
  return status.code() == TGT_ERROR_NO_IMAGE || module->state == Module::State::kGone
             ? Status()
             : std::move(status);
}

} // namespace libtarget

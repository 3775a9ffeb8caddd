// How a module's image gets onto a device.
#include "core/image_selection.h"
#include "core/launch.h"
#include "core/registry.h"

#include <algorithm>

namespace libtarget {
namespace {

// A thread that is loading may be waiting for the dynamic loader's lock, and we may hold that lock,
// in a library's constructor. So we wait only this long, and then race it with a load of our own.
constexpr std::chrono::milliseconds kPatience{50};
constexpr std::chrono::seconds kPatienceWithConstructors{1};

} // namespace

Result<std::shared_ptr<LoadedModule>> Registry::load(const ModulePtr &module, Device &device,
                                                     Lock &lock) {
  const Instance &instance = module->instances[&device];
  for (bool has_waited = false;;) {
    if (module->state == Module::State::kGone)
      return fail(TGT_ERROR_INVALID_HANDLE, "its module has been unloaded");
    if (instance.loaded) {
      if (instance.starter == std::thread::id() || instance.starter == std::this_thread::get_id())
        return instance.loaded;
      progress_.wait(lock);
    } else if (instance.loaders != 0 && !std::exchange(has_waited, true)) {
      progress_.wait_for(lock, kPatience);
    } else {
      TGT_TRY(load_and_start(*module, device, lock));
    }
  }
}

Status Registry::load_and_start(Module &module, Device &device, Lock &lock) {
  TGT_TRY(module.problem.copy());
  TGT_TRY_VALUE(selected, select_image(device, module.contents.images));
  auto loaded = std::make_shared<LoadedModule>(device, module.contents.symbols);
  Instance &instance = module.instances[&device];

  ++instance.loaders;
  lock.unlock();
  Status status = prepare_image(device, selected);
  if (status.ok())
    status = loaded->load(selected.image, module.format->imports(device, selected.image));
  lock.lock();
  --instance.loaders;

  if (status.ok() && !instance.loaded && module.state != Module::State::kGone) {
    instance.loaded = loaded;
    instance.starter = std::this_thread::get_id();
    lock.unlock();
    notice_exit_before(module.descriptor, *loaded);
    if (Observer::any()) [[unlikely]]
      loaded->publish(Event::Kind::kImageLoad, selected.image.for_plugin());
    status = module.format->bind(*loaded, selected.image);
    if (status.ok())
      status = loaded->start();
    lock.lock();
    instance.starter = {};
    if (!status.ok()) {
      device.kernels().clear();
      module.format->unbind(*loaded);
      instance.loaded = nullptr;
    }
  }
  progress_.notify_all();
  const Unlocked unlocked(lock);
  loaded = nullptr;
  return status.within(
      fmt::format("cannot load the image for {} on {}", selected.image.describe(), device.label()));
}

Result<const Kernel *> Registry::resolve_kernel(Device &device, const void *address) {
  // Outlives the lock, since dropping the last reference unloads the image.
  std::shared_ptr<LoadedModule> loaded;
  Lock lock(mutex_);
  TGT_TRY_VALUE(definition, find_definition(address, "kernel", lock));
  const Symbol symbol = *definition.symbol;
  if (symbol.kind == Symbol::Kind::kGlobal)
    return fail(TGT_ERROR_INVALID_HANDLE, "'{}' is a variable, not a kernel", symbol.name);
  Kernel kernel{.name = symbol.name};
  if (symbol.kind == Symbol::Kind::kKernel) {
    kernel.signature = static_cast<const tgt_kernel *>(address);
    if (const Status flaw = check_signature(*kernel.signature, TGT_ERROR_INVALID_IMAGE); !flaw.ok())
      return flaw.within(fmt::format("kernel '{}'", symbol.name));
  }

  const ModulePtr module = modules_.at(definition.module->serial);
  TGT_TRY_VALUE(image, load(module, device, lock));
  loaded = std::move(image);
  lock.unlock();
  TGT_TRY_VALUE(handle, loaded->find_kernel(symbol.name));
  kernel.handle = handle;
  if (!kernel.signature)
    TGT_TRY(module->format->inspect(*loaded, kernel));
  lock.lock();
  if (module->state == Module::State::kGone)
    return fail(TGT_ERROR_INVALID_HANDLE, "its module has been unloaded");
  const Kernel &kept = loaded->keep(address, kernel);
  if (!device.kernels().find(address))
    device.kernels().insert(address, kept);
  return &kept;
}

Result<void *> Registry::resolve_global(Device &device, const void *address) {
  Lock lock(mutex_);
  TGT_TRY_VALUE(definition, find_definition(address, "variable", lock));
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
  // Its constructors may be waiting for the loader's lock. The caller needs only its variables to
  // be mapped, which they are by then; its own kernels would wait to the end.
  const Instance &instance = module->instances[&device];
  const auto deadline = std::chrono::steady_clock::now() + kPatienceWithConstructors;
  while (may_hold_loader_lock_ && instance.starter != std::thread::id() &&
         instance.starter != std::this_thread::get_id()) {
    if (std::chrono::steady_clock::now() > deadline)
      return {};
    progress_.wait_for(lock, kPatience);
  }
  // Without an image, it is the module's own kernels that have something to report.
  Status status = load(module, device, lock).take_status();
  return status.code() == TGT_ERROR_NO_IMAGE || module->state == Module::State::kGone
             ? Status()
             : std::move(status);
}

} // namespace libtarget

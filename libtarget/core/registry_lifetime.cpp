// When a module comes, and when it is really gone.
//
// Clang unregisters from an exit handler. That runs in `dlclose`, after which the module is gone,
// but also in `exit`, where its destructors and other threads may still launch kernels.
#include "core/registry.h"

#include <cxxabi.h>

#include <algorithm>

namespace libtarget {
namespace {

constinit Lazy<Registry> the_registry;
constinit std::atomic<bool> process_is_ending = false;
constinit thread_local bool is_unloading = false;

// This library's destructors run after those of every module that uses it.
[[gnu::destructor]] void stop_images() { Registry::stop_all(); }

} // namespace

Registry &Registry::instance() { return get_enrolled(the_registry, LockRank::kRegistry); }

Registry::Module &Registry::record(const void *descriptor, const ModuleFormat &format,
                                   Module::State state) {
  const uint64_t serial = ++last_serial_;
  const auto entry = modules_.emplace_hint(
      modules_.end(), serial, std::make_shared<Module>(Module{descriptor, &format, serial, state}));
  by_descriptor_[descriptor] = entry->second.get();
  ++generation_;
  return *entry->second;
}

void Registry::watch(Module &module) {
  module.may_vanish = true;
  watched_.push_back(modules_.at(module.serial));
  ++generation_;
}

void Registry::add(const void *descriptor, const ModuleFormat &format) {
  Unloads unloads;
  Lock lock(mutex_);
  retire_vanished(descriptor, unloads, lock);
  const auto known = by_descriptor_.find(descriptor);
  Module *module = known == by_descriptor_.end() ? nullptr : known->second;
  if (module && module->state == Module::State::kRemoved) {
    retire(modules_.at(module->serial), unloads, lock);
    module = nullptr;
  }
  if (!module) {
    record(descriptor, format, Module::State::kRegistered);
  } else if (module->may_vanish) {
    // It was adopted, and passed over by all who visited since: give it a new place in line.
    std::erase_if(watched_, [&](const ModulePtr &each) { return each.get() == module; });
    read_new_modules(lock);
    auto node = modules_.extract(module->serial);
    node.key() = module->serial = last_read_ = ++last_serial_;
    modules_.insert(std::move(node));
    module->may_vanish = false;
    ++generation_;
  }
  if (module)
    module->state = Module::State::kRegistered;
  lock.unlock();
  unload(unloads);
}

bool Registry::adopt(const void *descriptor, const ModuleFormat &format) {
  std::optional<LoadedObject> object = LoadedObject::containing(descriptor);
  const bool is_permanent = object && object->is_permanent();
  const Lock lock(mutex_);
  if (!object || by_descriptor_.contains(descriptor))
    return false;
  Module &module = record(descriptor, format, Module::State::kAdopted);
  module.object = std::move(object);
  if (!is_permanent) {
    read_new_modules(lock);
    watch(module);
  }
  return true;
}

void Registry::remove(const void *descriptor, Departure departure) {
  std::optional<LoadedObject> object = LoadedObject::containing(descriptor);
  const bool outlives_call = object && departure != Departure::kAtOnce;
  const bool stays = outlives_call && object->is_permanent();
  Unloads unloads;
  Lock lock(mutex_);
  const auto known = by_descriptor_.find(descriptor);
  if (known == by_descriptor_.end() || known->second->state != Module::State::kRegistered)
    return;
  Module &module = *known->second;
  module.state = Module::State::kRemoved;
  if (outlives_call)
    module.object = std::move(object);
  // Without a loaded image there is no hurry, and nothing of ours to notice an exit first.
  const bool lingers =
      outlives_call && (process_is_ending ||
                        (departure == Departure::kFromExitHandler &&
                         (module.instances.empty() || module.object->has_destructor_functions())));
  if (!stays && lingers) {
    read_new_modules(lock);
    watch(module);
  } else if (!stays) {
    retire(modules_.at(module.serial), unloads, lock);
  }
  lock.unlock();
  unload(unloads);
}

bool Registry::has_module_in(const LoadedObject &object) {
  const Lock lock(mutex_);
  return std::ranges::any_of(by_descriptor_,
                             [&](const auto &each) { return object.contains(each.first); });
}

void Registry::collect() {
  Unloads unloads;
  Lock lock(mutex_);
  retire_vanished(nullptr, unloads, lock);
  // Nothing will tell us when the others go, so keep callers coming back.
  if (!watched_.empty())
    ++generation_;
  lock.unlock();
  unload(unloads);
}

void Registry::retire_vanished(const void *newcomer, Unloads &unloads, Lock &lock) {
  const auto has_vanished = [&](const ModulePtr &module) {
    // A library that is opened again may look just as it did, but it registers again.
    return !module->object->is_still_loaded() ||
           (module->state == Module::State::kRemoved && module->object->contains(newcomer));
  };
  for (auto found = watched_.end();
       (found = std::ranges::find_if(watched_, has_vanished)) != watched_.end();)
    retire(*found, unloads, lock);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy keeps the module alive.
void Registry::retire(ModulePtr module, Unloads &unloads, Lock &lock) {
  const auto is_starting_elsewhere = [](const auto &entry) {
    return is_another_thread(entry.second.starter);
  };
  while (std::ranges::any_of(module->instances, is_starting_elsewhere))
    progress_.wait(lock);
  if (std::exchange(module->state, Module::State::kGone) == Module::State::kGone)
    return;

  for (auto &[device, instance] : module->instances) {
    if (!instance.loaded)
      continue;
    instance.loaded->device().kernels().clear();
    module->format->unbind(*instance.loaded);
    unloads.push_back(std::move(instance.loaded));
  }
  if (module->object && !module->object->path().empty())
    module->format->forget(*module->object);
  unindex(*module);
  std::erase(watched_, module);
  by_descriptor_.erase(module->descriptor);
  modules_.erase(module->serial);
  ++generation_;
}

void Registry::unload(Unloads &unloads) {
  for (const std::shared_ptr<LoadedModule> &loaded : unloads) {
    loaded->device().streams().drain();
    loaded->stop();
    if (Observer::any()) [[unlikely]]
      loaded->publish(Event::Kind::kImageUnload, {});
    // Takes the handler of `notice_exit_before` off the list, by running it.
    is_unloading = true;
    abi::__cxa_finalize(loaded.get());
    is_unloading = false;
  }
  unloads.clear();
}

void Registry::notice_exit_before(const void *descriptor, LoadedModule &loaded) {
  // Exit handlers run latest first, so this one precedes the module's own.
  const std::optional<LoadedObject> object = LoadedObject::containing(descriptor);
  if (!object || object->path().empty())
    return;
  const auto notice = [](void *) {
    if (!is_unloading)
      process_is_ending = true;
  };
  abi::__cxa_atexit(notice, nullptr, &loaded);
}

void Registry::stop_all() {
  process_is_ending = true;
  Registry *registry = the_registry.peek();
  if (!registry)
    return;
  Unloads running;
  {
    const Lock lock(registry->mutex_);
    for (const auto &[serial, module] : registry->modules_) {
      for (const auto &[device, instance] : module->instances) {
        if (instance.loaded)
          running.push_back(instance.loaded);
      }
    }
  }
  std::for_each(running.rbegin(), running.rend(), [](const auto &loaded) { loaded->stop(); });
}

} // namespace libtarget

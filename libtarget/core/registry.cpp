#include "core/registry.h"

#include <algorithm>

namespace libtarget {

void Registry::read_new_modules(const Lock &) {
  for (auto next = modules_.upper_bound(last_read_); next != modules_.end(); ++next) {
    Module &module = *next->second;
    module.problem = module.format->read(module.descriptor, module.contents);
    index(module);
  }
  last_read_ = last_serial_;
}

void Registry::index(Module &module) {
  for (const Symbol &symbol : module.contents.symbols) {
    if (symbol.is_eager())
      continue;
    // A module that has been removed yields its addresses, and a region now depends on its caller.
    // So no cache may still answer for either.
    for (auto [rival, end] = definitions_.equal_range(symbol.address); rival != end; ++rival) {
      const Module &other = *rival->second.module;
      for (const auto &[device, instance] : other.instances) {
        if (instance.loaded &&
            (other.state == Module::State::kRemoved || symbol.kind == Symbol::Kind::kRegion))
          instance.loaded->device().kernels().clear();
      }
    }
    definitions_.emplace(symbol.address, Definition{&module, &symbol});
  }
}

void Registry::unindex(Module &module) {
  for (const Symbol &symbol : module.contents.symbols) {
    const auto [first, end] = definitions_.equal_range(symbol.address);
    const auto ours =
        std::find_if(first, end, [&](const auto &each) { return each.second.symbol == &symbol; });
    if (ours != end)
      definitions_.erase(ours);
  }
}

Result<Registry::Definition> Registry::find_definition(const void *address, const void *caller,
                                                       const char *what, const Lock &lock) {
  read_new_modules(lock);
  const auto [first, end] = definitions_.equal_range(address);
  if (first != end) {
    const auto registered = std::find_if(first, end, [](const auto &each) {
      return each.second.module->state != Module::State::kRemoved;
    });
    Definition found = (registered != end ? registered : std::prev(end))->second;
    if (caller && std::next(first) != end) {
      const LoadedObject object = LoadedObject::containing(caller).value_or(LoadedObject());
      for (auto each = first; each != end; ++each) {
        if (object.contains(each->second.module->descriptor))
          found = each->second;
      }
    }
    return found;
  }
  // A table of entries that could not be read may be where it is listed.
  for (const auto &[serial, module] : modules_) {
    if (!module->problem.ok() && module->contents.symbols.empty())
      return module->problem.copy();
  }
  return fail(TGT_ERROR_INVALID_HANDLE,
              "{} is not a registered {}: its module has been unloaded, or was never registered",
              address, what);
}

uint64_t Registry::for_each_module(
    uint64_t seen, const std::function<void(const ModuleContents &, const Status &)> &visit) {
  const Lock lock(mutex_);
  read_new_modules(lock);
  for (auto next = modules_.upper_bound(seen); next != modules_.end(); ++next) {
    if (!next->second->may_vanish)
      visit(next->second->contents, next->second->problem);
  }
  return last_serial_;
}

void Registry::on_fork(tgt_fork_phase phase) {
  if (phase == TGT_FORK_CHILD) {
    for (const auto &[serial, module] : modules_) {
      for (auto &[device, instance] : module->instances) {
        if (is_another_thread(instance.loader))
          instance.loader = {};
        if (!is_another_thread(instance.starter))
          continue;
        // Its constructors will never finish here, so the child loads the image afresh.
        module->format->unbind(*instance.loaded);
        instance = {};
      }
    }
  }
  hold_across_fork(mutex_, phase);
}

} // namespace libtarget

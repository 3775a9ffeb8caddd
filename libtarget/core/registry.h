#pragma once

#include "core/loaded_module.h"
#include "support/btree_map.h"

#include <functional>
#include <thread>

namespace libtarget {

struct OwnedImage;

/// Every module that a compiler has registered, and its images on each device.
///
/// Registration runs under the dynamic loader's lock, so this never calls the loader while it holds
/// its own. One thread loads an image and the others wait, unless they may hold the loader's lock.
class Registry final : public ForkParticipant {
public:
  static Registry &instance();

  /// Changes whenever a module comes or goes, or might have gone.
  static uint64_t generation() { return generation_.load(std::memory_order_acquire); }

  // Lifetime: registry_lifetime.cpp

  /// Only records the descriptor.
  void add(const void *descriptor, const ModuleFormat &format);
  /// Records a descriptor whose module has not registered it yet. False if it is known already.
  bool adopt(const void *descriptor, const ModuleFormat &format);

  enum class Departure : uint8_t {
    kAtOnce,          ///< The descriptor points at memory that may be freed next.
    kLastDestructor,  ///< The module does nothing more.
    kFromExitHandler, ///< The module's destructor functions may be still to come.
  };
  /// The module stays usable until it is really gone: for good if the process is ending.
  void remove(const void *descriptor, Departure departure);
  bool has_module_in(const LoadedObject &object);
  /// Frees the modules that have gone since they were removed.
  void collect();
  /// Runs the destructors of every image, as the process ends.
  static void stop_all();

  // Contents: registry.cpp

  /// Visits the modules that are sure to stay readable, with the failure to read each, if any.
  /// `visit` runs under the lock. Begins after the serial number `seen`, and returns the last.
  uint64_t
  for_each_module(uint64_t seen,
                  const std::function<void(const ModuleContents &, const Status &)> &visit);

  // Loading: registry_loading.cpp

  /// Libraries may each have a region at one address, which the loader has merged by its name. Then
  /// `caller`, an address in one of them, chooses, and the kernel is cached under both.
  Result<const Kernel *> resolve_kernel(Device &device, const void *address,
                                        const void *caller = nullptr);
  Result<void *> resolve_global(Device &device, const void *address);
  /// Loads those of the modules in (`seen`, `last`] that have eager symbols and a fitting image.
  Status load_eager_modules(Device &device, uint64_t seen, uint64_t last);

  /// Likewise for the modules that may vanish, if `caller`, which is running, lies in them.
  Status load_eager_modules_of(Device &device, const void *caller);

  void on_fork(tgt_fork_phase phase) override;

private:
  /// A module's presence on one device.
  struct Instance {
    std::shared_ptr<LoadedModule> loaded;
    std::thread::id loader;  ///< The thread that is compiling or loading the image, if any.
    std::thread::id starter; ///< The thread that is binding it or running its constructors.
    bool is_bound = false;
  };

  struct Module {
    enum class State : uint8_t { kAdopted, kRegistered, kRemoved, kGone };

    const void *descriptor;
    const ModuleFormat *format;
    uint64_t serial;
    State state;
    std::optional<LoadedObject> object; ///< Known once the module is adopted or removed.
    bool may_vanish = false;            ///< Without a word to us, so it is in `watched_`.
    ModuleContents contents;
    Status problem;
    std::map<const Device *, Instance> instances;
  };
  using ModulePtr = std::shared_ptr<Module>;
  using Unloads = std::vector<std::shared_ptr<LoadedModule>>;

  struct Definition {
    Module *module;
    const Symbol *symbol;
  };

  Module &record(const void *descriptor, const ModuleFormat &format, Module::State state);
  void watch(Module &module);
  void retire(ModulePtr module, Unloads &unloads, Lock &lock);
  void retire_vanished(const void *newcomer, Unloads &unloads, Lock &lock);
  static void unload(Unloads &unloads);
  static void notice_exit_before(const void *descriptor, LoadedModule &loaded);

  void read_new_modules(const Lock &lock);
  void index(Module &module);
  void unindex(Module &module);
  Result<Definition> find_definition(const void *address, const void *caller, const char *what,
                                     const Lock &lock);

  /// Each may release the lock in between.
  Result<std::shared_ptr<LoadedModule>> load(const ModulePtr &module, Device &device, Lock &lock);
  Status load_if_eager(const ModulePtr &module, Device &device, Lock &lock);
  Status load_and_start(Module &module, Device &device, Lock &lock);
  Result<std::shared_ptr<LoadedModule>> load_best_image(Module &module, Device &device,
                                                        OwnedImage &selected, Lock &lock);
  Status start(Module &module, const std::shared_ptr<LoadedModule> &loaded, const Image &image,
               Lock &lock);

  constinit static inline std::atomic<uint64_t> generation_ = 1;

  static bool is_another_thread(std::thread::id thread) {
    return thread != std::thread::id() && thread != std::this_thread::get_id();
  }

  Mutex mutex_;
  Condition progress_; ///< An image has been loaded or started, or has failed to.
  std::map<uint64_t, ModulePtr> modules_;
  absl::btree_map<const void *, Module *> by_descriptor_;
  /// Several modules may define one address, as with an inline function's target region.
  absl::btree_multimap<const void *, Definition> definitions_;
  std::vector<ModulePtr> watched_;
  uint64_t last_serial_ = 0;
  uint64_t last_read_ = 0;
};

} // namespace libtarget

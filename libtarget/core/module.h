/// What a compiler registers, in the one form that the core knows.
#pragma once

#include "core/device.h"
#include "support/loaded_object.h"

namespace libtarget {

class LoadedModule;

/// Something in a module's images that the host names by an address.
struct Symbol {
  enum class Kind : uint8_t {
    kKernel,      ///< `address` is a tgt_kernel.
    kGlobal,      ///< `address` is a tgt_global.
    kRegion,      ///< A kernel that takes words.
    kVariable,    ///< `address` is the host's copy.
    kIndirect,    ///< A variable in the image that holds the device's address for `address`.
    kConstructor, ///< A region to run once the image is loaded.
    kDestructor,  ///< A region to run before it is unloaded.
  };

  Kind kind;
  const void *address;
  const char *name;
  size_t size;
  std::span<const tgt_launch_bounds> bounds; ///< Of a kKernel.

  /// Whether it matters before any kernel of its module is launched.
  bool is_eager() const { return kind >= Kind::kVariable; }
};

/// These point into the module, and so may be followed only while it is loaded.
struct ModuleContents {
  std::vector<Image> images;
  std::vector<Symbol> symbols;
  uint64_t requirements = 0; ///< The format's own flags.
  uint8_t abi = 0;           ///< The format's own note of how the kernels take their arguments.
};

/// What the core needs from the layer that knows a compiler's descriptors.
class ModuleFormat {
public:
  /// Fills in as much as can be read, also on failure. Must not call the dynamic loader.
  virtual Status read(const void *descriptor, ModuleContents &contents) const = 0;
  virtual std::vector<tgt_import> imports(Device &device, const Image &image) const = 0;
  /// Called before the image's constructors run. Nobody may use its variables yet.
  virtual Status bind(LoadedModule &module, const Image &image) const = 0;
  /// Called under the registry's lock, after the constructors.
  virtual void finish_binding(LoadedModule &module) const = 0;
  /// Called before a region's first launch.
  virtual Status inspect(LoadedModule &module, Kernel &region) const = 0;
  /// Called under the registry's lock, when the module has gone or `bind` has failed.
  virtual void unbind(LoadedModule &module) const = 0;
  /// Called under the registry's lock: nothing may point into the object any more.
  virtual void forget(const LoadedObject &object) const = 0;

protected:
  ~ModuleFormat() = default;
};

} // namespace libtarget

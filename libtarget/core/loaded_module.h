#pragma once

#include "core/module.h"

#include <functional>
#include <map>

namespace libtarget {

/// One module's image on one device. It keeps no pointer that needs the module, but for the names
/// and signatures of kernels, so it can be stopped after the module has gone.
class LoadedModule {
public:
  /// An eager symbol, and where it is in the image.
  struct Export {
    Symbol symbol;
    std::string name;
    void *device_address = nullptr; ///< Null if the image lacks it.
  };

  LoadedModule(Device &device, std::span<const Symbol> symbols);
  LoadedModule(const LoadedModule &) = delete;
  /// Unloads the image, which may call the dynamic loader.
  ~LoadedModule();

  /// May call the dynamic loader. Runs none of the image's code.
  Status load(const Image &image, std::span<const tgt_import> imports);
  /// Runs the image's constructors.
  Status start();
  /// Runs the destructors, at most once, and only if the constructors ran.
  void stop();
  void publish(Event::Kind kind, const tgt_image &image) const;

  Device &device() const { return device_; }
  std::span<Export> exports() { return exports_; }
  std::span<const Export> exports() const { return exports_; }
  Result<tgt_plugin_kernel *> find_kernel(const char *name) const;
  Result<void *> find_global(const char *name) const;
  /// With its size. The address is null if the image lacks it, or the plugin cannot tell.
  Result<tgt_arg> probe_global(const char *name) const;
  /// Device memory that lasts as long as the image. Only while the module is being bound.
  Result<void *> allocate(size_t bytes);
  /// Keeps a kernel for as long as the image is loaded. Needs the registry's lock.
  const Kernel &keep(const void *address, Kernel kernel);

  /// The format's own, set while the module is being bound. It outlasts the image.
  std::shared_ptr<void> details;
  /// Likewise.
  std::vector<std::function<void()>> before_destructors;

private:
  Status run(const Export &region) const;

  Device &device_;
  tgt_plugin_module *handle_ = nullptr;
  std::vector<Export> exports_;
  std::vector<Block> blocks_;
  std::map<const void *, Kernel> kernels_;
  std::atomic<bool> started_ = false;
};

} // namespace libtarget

#pragma once

#include "gpu/device.h"

namespace libtarget::gpu {

/// One image, loaded on one device.
class Module {
public:
  static Result<std::unique_ptr<Module>> load(Device &device, Bytes image);
  Module(const Module &) = delete;
  ~Module();

  Result<Kernel *> find_kernel(const char *name);
  Result<tgt_arg> find_global(const char *name);
  /// Gives a null address if the image has no such variable.
  Result<tgt_arg> probe_global(const char *name);

  /// Runs the constructors.
  Status start();
  /// Runs the destructors, unless the end of the process has done so already.
  void stop();

private:
  Module(Device &device, Bytes image);

  /// False only for a symbol that the image is sure to lack.
  bool mentions(std::string_view name) const { return image_.find(name) != std::string::npos; }
  /// Null if the image has neither.
  Result<const StartupSymbols *> find_startup_kernel(const StartupSymbols &ours,
                                                     const StartupSymbols &back_ends);
  Status read(void *value, const void *address, size_t bytes);
  Status write(void *address, const void *value, size_t bytes);
  Status write_pointer(const char *variable, const void *pointer);
  Status set_up_failure_word();
  Status set_up_stack();
  Status set_up_clock();
  Result<std::vector<void *>> read_startup_array(std::string_view entry_prefix);
  Status run_startup_kernel(const StartupSymbols &symbols);
  Status run_alone(const char *kernel_name);

  Device &device_;
  Context &context_;
  /// Drivers read an image as they come to need its parts, and find the end of PTX by its zero.
  std::string image_;
  NativeModule *native_ = nullptr;
  std::shared_ptr<FailureWord> failures_;
  const StartupSymbols *destructors_ = nullptr;
  bool has_exit_handler_ = false;

  Mutex mutex_;
  std::map<std::string, std::shared_ptr<Kernel>, std::less<>> kernels_;
};

} // namespace libtarget::gpu

#pragma once

#include "core/device.h"

#include <span>

namespace libtarget {

/// One kind of device. Its driver is first touched when its devices are counted.
class Plugin final : public ForkParticipant {
public:
  explicit Plugin(const tgt_plugin &table);
  /// A plugin that could not be loaded, and so has no device.
  Plugin(std::string name, std::string problem);

  const std::string &name() const { return name_; }
  bool accepts(const Image &image) const;
  /// 0 if the device cannot run the image; otherwise, higher is better.
  uint32_t rank(int index, const Image &image);
  /// With TGT_BIND_RANK, at most the one device of this rank.
  int device_count() { return devices().count; }
  /// Why there is no device; empty if there is one.
  const std::string &problem() { return devices().problem; }
  Status describe(int index, tgt_device_properties &properties);
  /// `index` is below `device_count`. The device stays open for good.
  Result<Device *> open(int index);

  void on_fork(tgt_fork_phase phase) override;

private:
  struct DeviceSet {
    int count = 0;
    std::string problem;
    std::unique_ptr<Lazy<Device>[]> slots;
    int first = 0; ///< The driver's index for our device 0.
  };

  DeviceSet &devices();

  tgt_plugin table_{};
  std::string name_;
  Lazy<DeviceSet> devices_;
};

/// The host plugin, those that TGT_PLUGINS names, then CUDA and AMD.
std::span<const std::unique_ptr<Plugin>> plugins();

/// Checks that a loaded table is of our version, has every required function and a name of its own.
Status check_plugin_table(const tgt_plugin *table);

/// See `amd::preload_driver`.
void preload_amd_driver();

/// A device in the native API's numbering, which follows the order of the plugins.
struct DevicePlace {
  Plugin *plugin;
  int index;
};
Result<DevicePlace> locate_device(int number);
int count_devices();

} // namespace libtarget

#pragma once

#include "gpu/address_map.h"
#include "gpu/library.h"
#include "support/lazy.h"

#include <mutex>
#include <vector>

namespace libtarget::gpu {

/// What differs from one vendor's GPUs to another's.
struct Vendor {
  const char *name;
  Result<Library> (*open_library)();
  std::unique_ptr<Driver> (*bind_driver)(Library &library);
  bool (*accepts_image)(const tgt_image &image);
  uint32_t (*rank_image)(const DeviceDescription &device, const tgt_image &image);
};

/// A driver that has been started, or the reason why it could not be.
class Platform {
public:
  enum class Life : uint8_t { kUntouched, kRunning, kShutDown, kLeftInParent };

  Platform(const Vendor &vendor, std::atomic<Life> &life);

  const Status &problem() const { return problem_; }
  std::span<const DeviceDescription> devices() const { return devices_; }
  const Driver &driver() const { return *driver_; }
  AddressMap &addresses() { return addresses_; }

  /// Whether the driver may be called, and the plugin's locks taken.
  bool is_usable() const { return life_.load(std::memory_order_relaxed) == Life::kRunning; }
  Status check_usable() const { return is_usable() ? Status() : explain_unusable(); }

  Status check(CallResult reply) const { return reply.ok() ? Status() : explain(reply); }
  bool is(ErrorKind kind, CallResult reply) const {
    return !reply.ok() && driver_->classify(reply.code) == kind;
  }

private:
  Status start(const Vendor &vendor);
  [[gnu::cold]] Status explain(CallResult reply) const;
  [[gnu::cold]] Status explain_unusable() const;

  std::atomic<Life> &life_;
  std::unique_ptr<Driver> driver_;
  std::vector<DeviceDescription> devices_;
  AddressMap addresses_;
  Status problem_;
};

/// Warns of a failure that no caller can take. Silent if the driver or the device is gone anyway.
void warn_of(const Status &status);

/// One vendor's plugin. Its driver is loaded when `platform` is first called.
class Backend {
public:
  constexpr explicit Backend(Vendor vendor) noexcept : vendor_(vendor) {}

  const Vendor &vendor() const { return vendor_; }
  Platform &platform();
  /// The child of a fork has none of the driver's threads, so it may use only a driver that the
  /// parent never started. It then takes none of our locks either, so a fork need not hold them.
  void enter_child();

private:
  void watch_for_exit(CallGate &gate);
  void shut_down(int status);

  const Vendor vendor_;
  std::atomic<Platform::Life> life_ = Platform::Life::kUntouched;
  std::once_flag is_exit_watched_;
  CallGate *gate_ = nullptr;
  Lazy<Platform> platform_;
};

} // namespace libtarget::gpu

#include "gpu/platform.h"

#include "gpu/call_gate.h"
#include "support/kernel_exit.h"
#include "support/log.h"

#include <cstdlib>

namespace libtarget::gpu {

using Life = Platform::Life;

Platform::Platform(const Vendor &vendor, std::atomic<Life> &life) : life_(life) {
  problem_ = start(vendor);
  if (!problem_.ok())
    devices_.clear();
}

Status Platform::start(const Vendor &vendor) {
  try_replace(life_, Life::kUntouched, Life::kRunning);
  TGT_TRY(check_usable());
  TGT_TRY_VALUE(library, vendor.open_library());
  driver_ = vendor.bind_driver(library);
  TGT_TRY(library.check_complete());
  int count = 0;
  TGT_TRY(check(driver_->start(count)));
  if (count <= 0)
    return fail(TGT_ERROR_NO_DEVICE, "the driver found no GPU");
  devices_.resize(count);
  for (int index = 0; index < count; ++index) {
    TGT_TRY(check(driver_->describe(index, devices_[index])));
    set_text(devices_[index].properties.plugin, vendor.name);
  }
  return {};
}

Status Platform::explain(CallResult reply) const {
  const std::string what = fmt::format("{} failed: {}", reply.call, driver_->explain(reply.code));
  switch (driver_->classify(reply.code)) {
  case ErrorKind::kOutOfMemory:
    return {TGT_ERROR_OUT_OF_MEMORY, what};
  case ErrorKind::kBadImage:
  case ErrorKind::kNotFound:
    return {TGT_ERROR_INVALID_IMAGE, what};
  case ErrorKind::kFault:
    return fail(TGT_ERROR_KERNEL_FAILED,
                "{}.\n  A kernel has crashed, and this process cannot use the device any more.",
                what);
  case ErrorKind::kShutDown:
    return fail(TGT_ERROR_NO_DEVICE, "{}.\n  The driver has shut down, as the process is ending.",
                what);
  default:
    return {TGT_ERROR_SYSTEM, what};
  }
}

Status Platform::explain_unusable() const {
  if (life_ == Life::kShutDown)
    return fail(TGT_ERROR_NO_DEVICE, "the GPU driver has shut down, as the process is ending");
  return fail(TGT_ERROR_NO_DEVICE,
              "the GPU driver was started before this process forked, and a child cannot use it.\n"
              "  Fork before the first use of a GPU, or start the child with exec.");
}

void warn_of(const Status &status) {
  if (!status.ok() && status.code() != TGT_ERROR_NO_DEVICE &&
      status.code() != TGT_ERROR_KERNEL_FAILED)
    warn_once(status.message());
}

void Backend::watch_for_exit(CallGate &gate) {
  // A second handler, from a thread that has lost the race, could come before those that use the
  // device.
  std::call_once(is_exit_watched_, [&] {
    gate_ = &gate;
    // Exit handlers run latest first, so this one comes before the driver's, whoever loaded it.
    on_exit([](int status, void *self) { static_cast<Backend *>(self)->shut_down(status); }, this);
  });
}

void Backend::shut_down(int status) {
  if (life_ != Life::kRunning)
    return;
  gate_->close();
  release_exiting_kernels();
  if (!gate_->drain(kExitPatience))
    give_up_exit(status, "another thread is still waiting for the GPU, whose driver cannot shut "
                         "down under it");
  life_ = Life::kShutDown;
}

Platform &Backend::platform() {
  return platform_.get([&] {
    auto started = std::make_unique<Platform>(vendor_, life_);
    if (started->problem().ok() && started->driver().traits().gate)
      watch_for_exit(*started->driver().traits().gate);
    return started;
  });
}

void Backend::enter_child() { try_replace(life_, Life::kRunning, Life::kLeftInParent); }

} // namespace libtarget::gpu

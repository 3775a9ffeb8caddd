#pragma once

#include "core/plugins.h"

namespace libtarget::openmp {

/// The devices behind OpenMP's numbers. Grows with the images that are registered.
class DeviceList final : public ForkParticipant {
public:
  /// Up to date with the registry.
  static DeviceList &current();

  int size() const { return size_.load(std::memory_order_acquire); }
  DevicePlace operator[](int number) const { return places_[number]; }

  /// Why the list is empty. The code is TGT_ERROR_NO_IMAGE unless a module is unreadable.
  static Status explain_emptiness();

  void on_fork(tgt_fork_phase phase) override { hold_across_fork(mutex_, phase); }

private:
  void update();
  void append(DevicePlace place);

  Mutex mutex_;
  std::atomic<int> size_ = 0;
  std::array<DevicePlace, kMaxDevices> places_{};
  std::atomic<uint64_t> generation_ = 0;
  std::atomic<uint64_t> last_module_ = 0;
  std::atomic<bool> has_seen_images_ = false;
};

} // namespace libtarget::openmp

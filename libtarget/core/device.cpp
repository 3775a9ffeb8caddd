#include "core/device.h"

#include "support/settings.h"

namespace libtarget {
namespace {

constinit std::atomic<int> opened_devices = 0;

} // namespace

Device::Device(Driver driver, int index, const tgt_device_properties &properties)
    : driver_(driver), id_(opened_devices++), index_(index), properties_(properties),
      label_(fmt::format("{} device {}", driver.table->name, index)),
      pool_(driver, {settings().pool_limit, settings().largest_pooled}),
      allocations_(*this, driver, pool_), streams_(driver) {}

uint32_t Device::rank(const Image &image) const {
  const tgt_image view = image.for_plugin();
  return driver_.table->rank_image(index_, &view);
}

void Device::on_fork(tgt_fork_phase phase) {
  hold_across_fork(streams_.mutex(), phase);
  hold_across_fork(allocations_.mutex(), phase);
  hold_across_fork(pool_.mutex(), phase);
}

} // namespace libtarget

#include "core/device.h"

#include "support/memory_checker.h"
#include "support/settings.h"

namespace libtarget {
namespace {

constinit std::atomic<int> opened_devices = 0;
constinit std::array<std::atomic<Device *>, kMaxDevices> devices{};

bool is_of(Driver driver, std::string_view plugin) { return driver.table->name == plugin; }

bool has_listening_checker(Driver driver) {
  return driver.table->describe_block &&
         driver.table->describe_block(driver.device, nullptr, 0, false);
}

} // namespace

Device::Device(Driver driver, int index, const tgt_device_properties &properties)
    : driver_(driver), id_(opened_devices++), index_(index), properties_(properties),
      label_(fmt::format("{} device {}", driver.table->name, index)),
      has_unified_addresses_(is_addressable() || driver.table->probe_address),
      pool_(driver, {settings().pool_limit, settings().largest_pooled,
                     is_of(driver, "host") && has_memory_checker(),
                     !is_addressable() && has_listening_checker(driver)}),
      allocations_(*this, pool_), streams_(driver) {
  if (id_ < kMaxDevices)
    devices[id_] = this;
}

// Only for a device that failed to open.
Device::~Device() {
  if (id_ < kMaxDevices)
    devices[id_] = nullptr;
}

std::span<const std::atomic<Device *>> Device::all() {
  return std::span(devices).first(std::min(opened_devices.load(), kMaxDevices));
}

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

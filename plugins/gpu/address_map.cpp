#include "gpu/address_map.h"

namespace libtarget::gpu {

AddressMap::Map::iterator AddressMap::locate(uintptr_t address) {
  const auto next = by_begin_.upper_bound(address);
  const bool is_held = next != by_begin_.begin() && std::prev(next)->second.contains(address);
  return is_held ? std::prev(next) : by_begin_.end();
}

void AddressMap::add(Allocation allocation) {
  const Lock lock(mutex_);
  by_begin_[allocation.begin] = allocation;
}

Allocation AddressMap::remove(uintptr_t address) {
  const Lock lock(mutex_);
  const auto found = locate(address);
  return found == by_begin_.end() ? Allocation() : by_begin_.extract(found).mapped();
}

Allocation AddressMap::find(uintptr_t address) {
  const Lock lock(mutex_);
  const auto found = locate(address);
  return found == by_begin_.end() ? Allocation() : found->second;
}

} // namespace libtarget::gpu

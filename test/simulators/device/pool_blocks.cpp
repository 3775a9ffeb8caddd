#include "device/pool_blocks.h"

namespace gpusim {
namespace {

/// The size of each block in use, by its address.
using Sizes = std::map<uint64_t, uint64_t>;

/// By the address of their allocation. Never destroyed, like the driver.
std::map<uint64_t, Sizes> &pools() {
  static auto *const instance = new std::map<uint64_t, Sizes>;
  return *instance;
}

} // namespace

void describe_pool_block(const Block &allocation, uint64_t address, uint64_t size, bool is_in_use) {
  Sizes &sizes = pools()[allocation.address];
  if (is_in_use)
    sizes[address] = size;
  else
    sizes.erase(sizes.lower_bound(address), sizes.lower_bound(address + size));
}

void forget_pool_blocks(const Block &allocation) { pools().erase(allocation.address); }

Block usable_part(const Block &allocation, uint64_t address) {
  const auto pool = pools().find(allocation.address);
  if (pool == pools().end())
    return allocation;
  const auto above = pool->second.upper_bound(address);
  if (above == pool->second.begin())
    return {};
  const auto [first, size] = *std::prev(above);
  return {first, size, allocation.at(first), allocation.kind, allocation.device};
}

} // namespace gpusim

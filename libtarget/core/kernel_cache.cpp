#include "core/kernel_cache.h"

#include <span>

namespace libtarget {

KernelCache::KernelCache() { grow(32); }

void KernelCache::Table::insert(const void *address, const Kernel *kernel) {
  size_t i = home(address);
  while (slots[i].address.load(std::memory_order_relaxed))
    i = (i + 1) & mask;
  slots[i].kernel.store(kernel, std::memory_order_release);
  slots[i].address.store(address, std::memory_order_release);
}

void KernelCache::grow(size_t slot_count) {
  auto table = std::make_unique<Table>(Table{slot_count - 1, std::make_unique<Slot[]>(slot_count)});
  if (const Table *old = table_.load()) {
    for (const Slot &slot : std::span(old->slots.get(), old->mask + 1)) {
      if (slot.address)
        table->insert(slot.address, slot.kernel);
    }
  }
  table_.store(tables_.emplace_back(std::move(table)).get(), std::memory_order_release);
}

void KernelCache::insert(const void *address, const Kernel &kernel) {
  if (const size_t slot_count = table_.load()->mask + 1; ++count_ > slot_count / 2)
    grow(2 * slot_count);
  table_.load()->insert(address, &kernel);
}

void KernelCache::clear() {
  if (count_ == 0)
    return;
  const Table &table = *table_.load();
  for (Slot &slot : std::span(table.slots.get(), table.mask + 1))
    slot.address.store(nullptr, std::memory_order_relaxed);
  count_ = 0;
  // Before any slot is used again, so that no reader pairs an old address with a new kernel.
  ++version_;
}

} // namespace libtarget

#include "core/allocations.h"

#include <optional>

namespace libtarget {
namespace {

// What CUDA and HIP promise, and so what programs assume.
constexpr size_t kAlignment = 256;

} // namespace

Result<Block> Allocations::obtain(tgt_memory_kind kind, size_t bytes) {
  if (kind == TGT_MEMORY_DEVICE)
    return pool_.allocate(bytes, kAlignment);
  void *address = nullptr;
  TGT_TRY(driver_.call(&tgt_plugin::allocate, kind, bytes, &address));
  return Block{reinterpret_cast<uintptr_t>(address), bytes};
}

Result<void *> Allocations::allocate(tgt_memory_kind kind, size_t bytes) {
  std::optional<Span> span;
  if (Observer::any()) [[unlikely]]
    span.emplace(Event{.kind = Event::Kind::kAllocate,
                       .device = &device_,
                       .bytes = bytes,
                       .memory_kind = kind,
                       .alignment = kAlignment});
  Result<Block> block = obtain(kind, bytes);
  const uintptr_t address = span ? span->settle_allocation(block->address) : block->address;
  if (!block.ok())
    return block.take_status().within(fmt::format("cannot allocate {}", format_bytes(bytes)));
  const Lock lock(mutex_);
  live_[address] = {kind, bytes, *block};
  return reinterpret_cast<void *>(address);
}

Status Allocations::release(void *address) {
  Lock lock(mutex_);
  const auto found = live_.find(reinterpret_cast<uintptr_t>(address));
  if (found == live_.end())
    return fail(TGT_ERROR_INVALID_ARGUMENT,
                "cannot free {}: it is not the start of an allocation on this device, or it was "
                "freed before",
                address);
  const Allocation allocation = found->second;
  live_.erase(found);
  lock.unlock();
  std::optional<Span> span;
  if (Observer::any()) [[unlikely]]
    span.emplace(Event{.kind = Event::Kind::kFree,
                       .device = &device_,
                       .device_address = reinterpret_cast<uintptr_t>(address),
                       .bytes = allocation.bytes,
                       .memory_kind = allocation.kind});
  if (allocation.kind == TGT_MEMORY_DEVICE)
    pool_.release(allocation.block);
  else
    driver_.table->release(driver_.device, allocation.kind, address, allocation.bytes);
  return {};
}

Status Allocations::check_range(const void *address, size_t bytes) {
  const Lock lock(mutex_);
  auto found = live_.upper_bound(reinterpret_cast<uintptr_t>(address));
  if (found == live_.begin())
    return {};
  const auto &[start, allocation] = *--found;
  const size_t offset = reinterpret_cast<uintptr_t>(address) - start;
  if (offset >= allocation.block.capacity ||
      (offset <= allocation.bytes && bytes <= allocation.bytes - offset))
    return {};
  return fail(TGT_ERROR_INVALID_ARGUMENT,
              "{} at offset {} run past the end of the {} allocated at {:#x}", format_bytes(bytes),
              offset, format_bytes(allocation.bytes), start);
}

} // namespace libtarget

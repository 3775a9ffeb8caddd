#include "core/allocations.h"

#include "core/device.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

namespace libtarget {
namespace {

// What CUDA and HIP promise, and so what programs assume.
constexpr size_t kAlignment = 256;

bool is_unmapped(uintptr_t address) {
  const uintptr_t page = address - address % getpagesize();
  return msync(reinterpret_cast<void *>(page), 1, MS_ASYNC) != 0 && errno == ENOMEM;
}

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
  if (allocation.kind == TGT_MEMORY_DEVICE)
    freed_[free_count_++ % freed_.size()] = allocation.block;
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

Status Allocations::check_range(const void *address, size_t bytes, bool is_on_device) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  Lock lock(mutex_);
  auto found = live_.upper_bound(first);
  found = found == live_.begin() ? live_.end() : std::prev(found);
  if (found == live_.end() || first - found->first >= found->second.block.capacity)
    return is_on_device && bytes != 0 ? check_unfreed(first, bytes, lock) : Status();
  const auto &[start, allocation] = *found;
  const size_t offset = first - start;
  if (offset <= allocation.bytes && bytes <= allocation.bytes - offset)
    return {};
  return fail(TGT_ERROR_INVALID_ARGUMENT,
              "{} at offset {} run past the end of the {} allocated at {:#x}",
              format_exact_bytes(bytes), offset, format_exact_bytes(allocation.bytes), start);
}

Status Allocations::check_unfreed(uintptr_t address, size_t bytes, Lock &lock) {
  const std::span suspects(freed_.data(), std::min(free_count_, freed_.size()));
  const auto holds_range = [&](Block block) {
    const size_t offset = address - block.address;
    return offset < block.capacity && bytes <= block.capacity - offset;
  };
  if (std::ranges::none_of(suspects, holds_range))
    return {};
  lock.unlock();
  if (pool_.is_in_stock(address) || (device_.is_addressable() && is_unmapped(address)))
    return fail(TGT_ERROR_INVALID_ARGUMENT, "the memory at {:#x} has been freed", address);
  // It has a new owner, whose next copy need not search the pool.
  lock.lock();
  std::ranges::replace_if(suspects, holds_range, Block());
  return {};
}

} // namespace libtarget

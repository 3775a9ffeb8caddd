#include "core/memory_pool.h"

#include <algorithm>

namespace libtarget {
namespace {

constexpr size_t kSlabBytes = size_t{1} << 20U;
constexpr size_t kLargestSmall = size_t{32} << 10U;

/// Eight sizes between two powers of two, so that a block is at most an eighth too large.
size_t round_large(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, 1);
  return (bytes + step - 1) / step * step;
}

} // namespace

MemoryPool::MemoryPool(Driver driver, Limits limits)
    : driver_(driver), limits_(limits),
      largest_small_(limits.largest_block < kMinAlignment
                         ? 0
                         : std::bit_floor(std::min(limits.largest_block, kLargestSmall))),
      sweep_threshold_(limits.kept_bytes) {
  static_assert(kLargestSmall == kMinAlignment << (kSmallClasses - 1));
}

Result<Block> MemoryPool::refill_and_take(unsigned size_class, unsigned level) {
  const size_t capacity = kMinAlignment << size_class;
  // Whole pages are cut, so that each refill has a block of every alignment.
  const size_t cut = std::max(capacity, kMaxAlignment);
  while (true) {
    if (const Block block = take_small(size_class, level); block.address)
      return block;
    Lock lock(mutex_);
    if (slabs_.empty() || slabs_.back().cut_bytes + cut > kSlabBytes) {
      lock.unlock();
      TGT_TRY_VALUE(slab, allocate_from_driver(kSlabBytes));
      lock.lock();
      slabs_.push_back({slab.address, 0});
    }
    const uintptr_t first = slabs_.back().address + slabs_.back().cut_bytes;
    slabs_.back().cut_bytes += cut;
    for (size_t offset = cut; offset != 0; offset -= capacity)
      put_small(first + offset - capacity, size_class);
  }
}

bool MemoryPool::is_poolable(size_t capacity) const {
  return capacity <= std::min(limits_.kept_bytes, limits_.largest_block) &&
         capacity == round_large(capacity);
}

MemoryPool::LargeClass &MemoryPool::large_class(size_t capacity) {
  auto found = std::ranges::lower_bound(large_, capacity, {}, &LargeClass::capacity);
  if (found == large_.end() || found->capacity != capacity)
    found = large_.insert(found, {capacity});
  found->last_use = ++clock_;
  return *found;
}

Result<Block> MemoryPool::allocate_large(size_t bytes) {
  if (bytes > PTRDIFF_MAX)
    return fail(TGT_ERROR_OUT_OF_MEMORY, "no address space is that large");
  const size_t capacity = round_large(bytes);
  if (!is_poolable(capacity))
    return allocate_from_driver(bytes);
  {
    const Lock lock(mutex_);
    if (std::vector<uintptr_t> &free = large_class(capacity).free; !free.empty()) {
      const Block block{free.back(), capacity};
      free.pop_back();
      free_large_bytes_ -= capacity;
      return block;
    }
  }
  Result<Block> block = allocate_from_driver(capacity);
  if (block.ok())
    return block;
  // On a device that is nearly full, the rounding may be what does not fit.
  Status failure = block.take_status();
  if (failure.code() != TGT_ERROR_OUT_OF_MEMORY || capacity == bytes)
    return failure;
  return allocate_from_driver(bytes);
}

void MemoryPool::release_large(Block block) {
  if (!is_poolable(block.capacity))
    return release_to_driver(block);
  Lock lock(mutex_);
  large_class(block.capacity).free.push_back(block.address);
  free_large_bytes_ += block.capacity;
  if (free_large_bytes_ + free_small_bytes_ > limits_.kept_bytes)
    shrink(limits_.kept_bytes, lock);
}

Result<Block> MemoryPool::allocate_from_driver(size_t bytes) {
  void *address = nullptr;
  Status status = driver_.call(&tgt_plugin::allocate, TGT_MEMORY_DEVICE, bytes, &address);
  if (status.code() == TGT_ERROR_OUT_OF_MEMORY) {
    trim();
    status = driver_.call(&tgt_plugin::allocate, TGT_MEMORY_DEVICE, bytes, &address);
  }
  TGT_TRY(std::move(status));
  return Block{reinterpret_cast<uintptr_t>(address), bytes};
}

void MemoryPool::release_to_driver(Block block) const {
  driver_.table->release(driver_.device, TGT_MEMORY_DEVICE, reinterpret_cast<void *>(block.address),
                         block.capacity);
}

bool MemoryPool::is_in_stock(uintptr_t address) {
  const auto has = [&](const auto &blocks, size_t capacity) {
    return std::any_of(blocks.begin(), blocks.end(),
                       [&](uintptr_t start) { return address - start < capacity; });
  };
  const Lock lock(mutex_);
  for (unsigned size_class = 0; size_class < kSmallClasses; ++size_class) {
    for (const ScratchVector<uintptr_t> &list : small_[size_class].free) {
      if (has(list, kMinAlignment << size_class))
        return true;
    }
  }
  return std::ranges::any_of(large_,
                             [&](const LargeClass &each) { return has(each.free, each.capacity); });
}

void MemoryPool::trim() {
  Lock lock(mutex_);
  sweep_threshold_ = 0;
  shrink(0, lock);
}

void MemoryPool::shrink(uint64_t kept_bytes, Lock &lock) {
  std::vector<Block> unused;
  if (free_small_bytes_ >= sweep_threshold_) {
    sweep_slabs(unused);
    // Slabs that are partly in use must stay; sweeping them on every release would be quadratic.
    sweep_threshold_ = std::max(limits_.kept_bytes, 2 * free_small_bytes_);
  }
  while (free_large_bytes_ != 0 && free_large_bytes_ + free_small_bytes_ > kept_bytes) {
    LargeClass &stalest = *std::ranges::min_element(large_, {}, [](const LargeClass &each) {
      return each.free.empty() ? UINT64_MAX : each.last_use;
    });
    unused.push_back({stalest.free.back(), stalest.capacity});
    stalest.free.pop_back();
    free_large_bytes_ -= stalest.capacity;
  }
  lock.unlock();
  for (const Block block : unused)
    release_to_driver(block);
}

void MemoryPool::sweep_slabs(std::vector<Block> &unused) {
  // In this copy, `cut_bytes` counts down to what is still in use.
  std::vector<Slab> in_use = slabs_;
  std::ranges::sort(in_use, {}, &Slab::address);
  const auto bytes_in_use = [&](uintptr_t address) -> size_t & {
    return std::prev(std::ranges::upper_bound(in_use, address, {}, &Slab::address))->cut_bytes;
  };
  for (unsigned size_class = 0; size_class < kSmallClasses; ++size_class) {
    for (const ScratchVector<uintptr_t> &list : small_[size_class].free) {
      for (const uintptr_t address : list)
        bytes_in_use(address) -= kMinAlignment << size_class;
    }
  }

  free_small_bytes_ = 0;
  for (unsigned size_class = 0; size_class < kSmallClasses; ++size_class) {
    small_[size_class].stocked_levels = 0;
    for (ScratchVector<uintptr_t> &list : small_[size_class].free) {
      const std::vector<uintptr_t> addresses(list.begin(), list.end());
      list.trim(0);
      for (const uintptr_t address : addresses) {
        if (bytes_in_use(address) != 0)
          put_small(address, size_class);
      }
    }
  }
  std::erase_if(slabs_, [&](const Slab &slab) {
    if (bytes_in_use(slab.address) == 0)
      unused.push_back({slab.address, kSlabBytes});
    return bytes_in_use(slab.address) == 0;
  });
}

} // namespace libtarget

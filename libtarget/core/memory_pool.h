#pragma once

#include "core/driver.h"
#include "support/mutex.h"
#include "support/scratch_vector.h"

#include <array>
#include <bit>
#include <vector>

namespace libtarget {

/// Device memory from a MemoryPool.
struct Block {
  uintptr_t address = 0;
  size_t capacity = 0;
};

/// Keeps freed device memory for the next request, so that a loop calls the driver only once.
///
/// Small blocks are powers of two, cut from slabs and listed by the alignment that their address
/// happens to have: a request for 8 bytes on a page boundary then wastes no page. Large blocks are
/// driver allocations of their own. All lists are on the host, which may not reach the memory.
class MemoryPool {
public:
  static constexpr size_t kMinAlignment = 16;
  static constexpr size_t kMaxAlignment = TGT_PLUGIN_ALLOCATION_ALIGNMENT;

  struct Limits {
    uint64_t kept_bytes;    ///< Freed memory beyond this goes back to the driver.
    uint64_t largest_block; ///< Larger requests go straight to the driver.
  };

  MemoryPool(Driver driver, Limits limits);

  /// `bytes` is not 0; `alignment` is a power of two from kMinAlignment to kMaxAlignment.
  Result<Block> allocate(size_t bytes, size_t alignment) {
    if (bytes > largest_small_) [[unlikely]]
      return allocate_large(bytes);
    const unsigned size_class = class_of(bytes);
    if (const Block block = take_small(size_class, level_of(alignment)); block.address) [[likely]]
      return block;
    return refill_and_take(size_class, level_of(alignment));
  }

  /// The device has finished with the block. It is lost if the heap has no room to list it.
  void release(Block block) try {
    if (!is_small(block)) [[unlikely]]
      return release_large(block);
    Lock lock(mutex_);
    put_small(block.address, class_of(block.capacity));
    if (free_small_bytes_ > sweep_threshold_) [[unlikely]]
      shrink(limits_.kept_bytes, lock);
  } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): callers are past undoing.
  }

  /// These two never call the driver. The first gives an empty block if none fits; the second
  /// takes a small block.
  Block take_in_stock(size_t bytes, size_t alignment) {
    return bytes <= largest_small_ ? take_small(class_of(bytes), level_of(alignment)) : Block();
  }
  [[gnu::always_inline]] void restock(Block block) try {
    const std::lock_guard lock(mutex_);
    put_small(block.address, class_of(block.capacity));
  } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): as in `release`.
  }
  bool is_small(Block block) const { return block.capacity <= largest_small_; }

  /// Whether the address is in a block that waits to be used again. Searches every list.
  bool is_in_stock(uintptr_t address);
  /// Gives the driver all that is not in use.
  void trim();
  Mutex &mutex() { return mutex_; }

private:
  static constexpr unsigned kSmallClasses = 12; // 16 bytes to 32 KiB.
  static constexpr unsigned kLevels = 9;        // Alignments of 16 to 4096.

  struct SmallClass {
    unsigned stocked_levels = 0; ///< One bit for each list that is not empty.
    std::array<ScratchVector<uintptr_t>, kLevels> free;
  };
  struct LargeClass {
    size_t capacity;
    uint64_t last_use = 0;
    std::vector<uintptr_t> free;
  };
  struct Slab {
    uintptr_t address;
    size_t cut_bytes;
  };

  static unsigned class_of(size_t bytes) { return std::bit_width((bytes - 1) / kMinAlignment); }
  static unsigned level_of(uintptr_t address) {
    return std::countr_zero((address | kMaxAlignment) / kMinAlignment);
  }

  [[gnu::always_inline]] Block take_small(unsigned size_class, unsigned level) {
    const std::lock_guard lock(mutex_);
    SmallClass &stock = small_[size_class];
    const unsigned fitting = stock.stocked_levels >> level;
    if (fitting == 0)
      return {};
    level += std::countr_zero(fitting);
    const Block block{stock.free[level].pop_back(), kMinAlignment << size_class};
    stock.stocked_levels ^= unsigned{stock.free[level].empty()} << level;
    free_small_bytes_ -= block.capacity;
    return block;
  }

  void put_small(uintptr_t address, unsigned size_class) {
    const unsigned level = level_of(address);
    small_[size_class].free[level].push_back(address);
    small_[size_class].stocked_levels |= 1U << level;
    free_small_bytes_ += kMinAlignment << size_class;
  }

  Result<Block> refill_and_take(unsigned size_class, unsigned level);
  Result<Block> allocate_large(size_t bytes);
  void release_large(Block block);
  bool is_poolable(size_t capacity) const;
  LargeClass &large_class(size_t capacity);
  Result<Block> allocate_from_driver(size_t bytes);
  void release_to_driver(Block block) const;
  /// Ends with the lock released.
  void shrink(uint64_t kept_bytes, Lock &lock);
  void sweep_slabs(std::vector<Block> &unused);

  const Driver driver_;
  const Limits limits_;
  const size_t largest_small_;
  Mutex mutex_;
  size_t free_small_bytes_ = 0;
  size_t free_large_bytes_ = 0;
  size_t sweep_threshold_;
  uint64_t clock_ = 0;
  std::array<SmallClass, kSmallClasses> small_;
  std::vector<LargeClass> large_; ///< By capacity.
  std::vector<Slab> slabs_;       ///< Blocks are cut from the last.
};

} // namespace libtarget

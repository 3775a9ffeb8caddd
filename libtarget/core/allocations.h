#pragma once

#include "core/events.h"
#include "core/memory_pool.h"
#include "support/btree_map.h"

namespace libtarget {

/// The memory that a program asked for itself, and will free by its address alone.
class Allocations {
public:
  Allocations(Device &device, Driver driver, MemoryPool &pool)
      : device_(device), driver_(driver), pool_(pool) {}

  /// `bytes` is not 0.
  Result<void *> allocate(tgt_memory_kind kind, size_t bytes);
  /// The device has finished with the memory.
  Status release(void *address);
  /// Fails if the range starts in an allocation and runs past the size that was asked for; or if it
  /// is meant to be on the device, and lies in one of the blocks freed last, which nobody has now.
  Status check_range(const void *address, size_t bytes, bool is_on_device = true);

  Mutex &mutex() { return mutex_; }

private:
  struct Allocation {
    tgt_memory_kind kind;
    size_t bytes;
    Block block; ///< At another address than the program has, if an observer provided that.
  };

  Result<Block> obtain(tgt_memory_kind kind, size_t bytes);
  Status check_unfreed(uintptr_t address, size_t bytes, Lock &lock);

  Device &device_;
  const Driver driver_;
  MemoryPool &pool_;
  Mutex mutex_;
  absl::btree_map<uintptr_t, Allocation> live_;
  /// A ring. These are only suspects, since the pool does not tell when it hands one out again.
  std::array<Block, 256> freed_{};
  size_t free_count_ = 0;
};

} // namespace libtarget

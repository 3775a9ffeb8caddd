/// How a kernel's call of `tgt_fail` gets to whoever waits for it.
#pragma once

#include "gpu/kernel.h"

#include <vector>

namespace libtarget::gpu {

/// The word of pinned memory to which a module's kernels write the code of `tgt_fail`.
///
/// All launches of the module share it. So that no failure is lost, it is charged to every launch
/// that was started before it was seen, and waited for after.
class FailureWord {
public:
  struct Tally {
    uint32_t count;
    int32_t last_code;
  };

  explicit FailureWord(OwnedMemory memory);
  void *address() const { return memory_.get(); }
  /// The failures so far.
  Tally read();

private:
  const OwnedMemory memory_;
  Mutex mutex_;
  Tally tally_{};
};

/// The kernels that may call `tgt_fail` among some work that nobody has waited for yet.
class FailureWatch {
public:
  /// Before its launch.
  void add(const Kernel &kernel);
  void add(const FailureWatch &other);
  /// Once the work is complete.
  Status check() const;
  void clear() { entries_.clear(); }
  bool empty() const { return entries_.empty(); }

private:
  struct Entry {
    std::shared_ptr<const Kernel> kernel;
    uint32_t failures_before;
  };
  Entry *find(const Kernel &kernel);

  std::vector<Entry> entries_;
};

} // namespace libtarget::gpu

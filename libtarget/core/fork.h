#pragma once

#include "support/lazy.h"
#include "support/mutex.h"

#include <libtarget/plugin.h>

namespace libtarget {

/// The order in which locks nest, and so in which a fork takes them.
enum class LockRank : uint8_t { kRegistry, kMappings, kHandles, kDevice, kPlugin, kTool };

/// State that a fork must find at rest, so that the child can use it.
class ForkParticipant {
public:
  virtual ~ForkParticipant() = default;
  /// Takes its locks in TGT_FORK_PREPARE, and releases them in either of the other phases.
  virtual void on_fork(tgt_fork_phase phase) = 0;
};

inline void hold_across_fork(Mutex &mutex, tgt_fork_phase phase) {
  phase == TGT_FORK_PREPARE ? mutex.lock() : mutex.unlock();
}

/// Keeps forks out while it lives. No lock of a participant may be held by its thread.
class ForkExclusion {
public:
  ForkExclusion();
  /// The participant must never be destroyed.
  void enrol(LockRank rank, ForkParticipant &participant);

private:
  Lock lock_;
};

/// Makes other threads' forks wait while this one opens a library. glibc does not, and its child
/// would find that library half mapped or half constructed. No lock may be held by its thread.
class ForkDelay {
public:
  ForkDelay();
  ForkDelay(const ForkDelay &) = delete;
  ~ForkDelay();
};

/// The value of `slot`, made once by `make` and enrolled before any thread can use it. `make` must
/// not call the dynamic loader.
template <typename T, typename Make> T &get_enrolled(Lazy<T> &slot, LockRank rank, Make make) {
  if (T *value = slot.peek()) [[likely]]
    return *value;
  ForkExclusion exclusion;
  return slot.get([&] {
    std::unique_ptr<T> made = make();
    exclusion.enrol(rank, *made);
    return made;
  });
}

template <typename T> T &get_enrolled(Lazy<T> &slot, LockRank rank) {
  return get_enrolled(slot, rank, [] { return std::make_unique<T>(); });
}

} // namespace libtarget

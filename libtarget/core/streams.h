#pragma once

#include "core/driver.h"
#include "support/mutex.h"

#include <map>

namespace libtarget {

/// The streams that exist on one device.
class Streams {
public:
  /// What is known of one stream. It lives as long as the stream.
  class Record {
    friend class Streams;

    std::atomic<bool> has_new_work_ = true; ///< Since the last `drain` came by.
    bool is_tracked_ = false;
    uint64_t last_drain_ = 0;
    Status failure_;
  };

  explicit Streams(Driver driver) : driver_(driver) {}

  /// Every `drain` waits for the new stream, until it is tracked.
  Result<tgt_plugin_stream *> create(tgt_stream_kind kind);
  /// The owner promises to call `note_work` before and after it enqueues anything, so that `drain`
  /// can pass over the stream while it is idle.
  Record &track(tgt_plugin_stream *stream);
  /// Takes that promise back, since other code may now enqueue work.
  void untrack(tgt_plugin_stream *stream);
  void note_work(tgt_plugin_stream *stream, Record &record) {
    if (!record.has_new_work_.load()) [[unlikely]]
      mark_busy(stream);
  }

  /// For the stream's owner: returns its first failure, and clears it.
  Status wait(tgt_plugin_stream *stream) {
    Status waited = wait_in_plugin(stream);
    if (failure_count_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      return first_failure(take_failure(stream), std::move(waited));
    return waited;
  }
  /// Waits for the stream first, and returns its failure.
  Status destroy(tgt_plugin_stream *stream);
  /// Waits for the work enqueued on every stream, also when the heap is full. Their failures stay
  /// for their owners to find, and a driver call that fails here is a warning.
  void drain();

  /// Any wait clears a failure in the plugin. After one that is not the owner's, this holds it
  /// until `wait`. Does nothing for a stream that is not from `create`.
  [[gnu::cold]] void keep_failure(tgt_plugin_stream *stream, const Status &failure);
  Status kept_failure(tgt_plugin_stream *stream);

  Mutex &mutex() { return mutex_; }

private:
  using Map = std::map<tgt_plugin_stream *, Record>;

  Status wait_in_plugin(tgt_plugin_stream *stream) const {
    return unless_heap_is_full([&] { return driver_.call(&tgt_plugin::wait_stream, stream); });
  }
  Status take_failure(tgt_plugin_stream *stream);
  void mark_busy(tgt_plugin_stream *stream);

  // These need the lock.

  Record *find(tgt_plugin_stream *stream);
  void set_failure(Record &record, Status failure);
  tgt_plugin_event *record_or_wait(tgt_plugin_stream *stream, Record &record);

  const Driver driver_;
  Mutex mutex_;
  Map busy_; ///< Those that may have unfinished work.
  Map idle_;
  uint64_t drain_count_ = 0;
  std::atomic<size_t> failure_count_ = 0; ///< For asking without the lock.
};

} // namespace libtarget

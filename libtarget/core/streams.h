#pragma once

#include "core/driver.h"
#include "support/mutex.h"

#include <map>
#include <vector>

namespace libtarget {

/// The streams that exist on one device.
class Streams {
public:
  explicit Streams(Driver driver) : driver_(driver) {}

  Result<tgt_plugin_stream *> create(tgt_stream_kind kind);
  /// For the stream's owner: returns its first failure, and clears it.
  Status wait(tgt_plugin_stream *stream) {
    Status waited = driver_.call(&tgt_plugin::wait_stream, stream);
    if (keeps_failures_.load(std::memory_order_relaxed)) [[unlikely]]
      return first_failure(take_failure(stream), std::move(waited));
    return waited;
  }
  /// Waits for the stream first, and returns its failure.
  Status destroy(tgt_plugin_stream *stream);
  /// Waits for the work enqueued on every stream. Their failures stay for their owners to find,
  /// and a driver call that fails here is a warning.
  void drain();

  /// Any wait clears a failure in the plugin. After one that is not the owner's, this holds it
  /// until `wait`. Does nothing for a stream that is not from `create`.
  [[gnu::cold]] void keep_failure(tgt_plugin_stream *stream, const Status &failure);
  Status kept_failure(tgt_plugin_stream *stream);

  Mutex &mutex() { return mutex_; }

private:
  Status take_failure(tgt_plugin_stream *stream);

  const Driver driver_;
  Mutex mutex_;
  std::vector<tgt_plugin_stream *> live_;
  std::map<tgt_plugin_stream *, Status> failures_;
  std::atomic<bool> keeps_failures_ =
      false; ///< Whether there are any, for asking without the lock.
};

} // namespace libtarget

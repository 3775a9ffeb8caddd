#pragma once

#include "core/driver.h"
#include "support/mutex.h"

#include <vector>

namespace libtarget {

/// The streams that exist on one device.
class Streams {
public:
  explicit Streams(Driver driver) : driver_(driver) {}

  Result<tgt_plugin_stream *> create(tgt_stream_kind kind);
  /// Waits for the stream first, and returns its failure.
  Status destroy(tgt_plugin_stream *stream);
  /// Waits for the work enqueued on every stream. Their failures stay for their owners to find,
  /// and a driver call that fails here is a warning.
  void drain();

  Mutex &mutex() { return mutex_; }

private:
  const Driver driver_;
  Mutex mutex_;
  std::vector<tgt_plugin_stream *> live_;
};

} // namespace libtarget

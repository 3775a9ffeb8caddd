#pragma once

#include "core/device.h"
#include "observe/tool.h"

#include <deque>

namespace libtarget::tools {

/// On the host's monotonic clock.
struct Interval {
  Nanoseconds start;
  Nanoseconds duration;
};

/// Times events. Work on a stream is timed by the device, between two events of that stream, and so
/// is known only later. Safe to use from any thread, and never destroyed.
class Stopwatch {
public:
  /// Which of an observer's notes holds what. The last is left to the observer.
  enum Note : uint8_t { kStartTime, kStartEvent, kSpareNote };

  static bool was_started(const Observer::Notes &notes) { return notes[kStartTime] != 0; }
  void start(const Event &event, Observer::Notes &notes) {
    if (event.stream) [[unlikely]]
      notes[kStartEvent] = reinterpret_cast<uintptr_t>(mark_start(event));
    notes[kStartTime] = now();
  }
  /// `done(Interval)` is called with no lock held.
  template <typename Done> void stop(const Event &event, const Observer::Notes &notes, Done done) {
    const auto start = static_cast<Nanoseconds>(notes[kStartTime]);
    const Interval on_host{start, now() - start};
    if (notes[kStartEvent] != 0) [[unlikely]]
      defer(event, reinterpret_cast<tgt_plugin_event *>(notes[kStartEvent]), on_host,
            std::move(done));
    else
      done(on_host);
    if (has_pending_.load(std::memory_order_relaxed)) [[unlikely]]
      collect(Patience::kNone);
  }

  enum class Patience : uint8_t {
    kNone, ///< Stops at the first work that is unfinished.
    kLast, ///< Drops such work.
    kWaiting,
  };
  void collect(Patience patience);
  void on_fork(tgt_fork_phase phase);

private:
  /// An event whose time on the host's clock is known.
  struct Anchor;
  struct Pending {
    Device *device;
    std::shared_ptr<Anchor> anchor;
    tgt_plugin_event *first;
    tgt_plugin_event *last;
    Interval on_host;
    std::function<void(Interval)> done;
  };

  /// Null if the device cannot tell the time.
  static tgt_plugin_event *mark(Device &device, tgt_plugin_stream *stream);
  tgt_plugin_event *mark_start(const Event &event);
  void defer(const Event &event, tgt_plugin_event *first, Interval on_host,
             std::function<void(Interval)> done);
  static Interval measure(const Pending &work);

  Mutex mutex_;
  std::atomic<bool> has_pending_ = false;
  std::atomic<bool> has_exit_handler_ = false;
  std::deque<Pending> pending_;
  std::array<std::shared_ptr<Anchor>, kMaxDevices> anchors_;
};

} // namespace libtarget::tools

#include "observe/stopwatch.h"

#include <cxxabi.h>

namespace libtarget::tools {
namespace {

/// A GPU gives times as floats, which lose precision with the distance; and its clock drifts.
constexpr Nanoseconds kAnchorLife = 1000 * kMillisecond;
constexpr size_t kMostPending = 8192;

void release(Device &device, tgt_plugin_event *event) {
  if (event)
    device.driver().table->release_event(device.driver().device, event);
}

} // namespace

struct Stopwatch::Anchor {
  Anchor(Device &owner, tgt_plugin_stream *stream) : device(owner), idle_stream(stream) {}
  Anchor(const Anchor &) = delete;
  ~Anchor() { release(device, event); }

  Device &device;
  tgt_plugin_stream *idle_stream;
  tgt_plugin_event *event = nullptr;
  Nanoseconds time = 0;
};

tgt_plugin_event *Stopwatch::mark(Device &device, tgt_plugin_stream *stream) {
  const Driver &driver = device.driver();
  tgt_plugin_event *event = nullptr;
  return driver.table->record_timed_event(driver.device, stream, &event) == TGT_SUCCESS ? event
                                                                                        : nullptr;
}

tgt_plugin_event *Stopwatch::mark_start(const Event &event) {
  Device &device = *event.device;
  const Driver &driver = device.driver();
  if (!driver.table->record_timed_event || !driver.table->measure_events)
    return nullptr;
  Lock lock(mutex_);
  std::shared_ptr<Anchor> old = anchors_[device.id()];
  lock.unlock();
  if (old && now() - old->time < kAnchorLife)
    return mark(device, event.stream);

  // This one comes before the exit handlers of the driver, which is open by now.
  if (!has_exit_handler_.exchange(true))
    abi::__cxa_atexit([](void *self) { static_cast<Stopwatch *>(self)->collect(Patience::kLast); },
                      this, nullptr);
  auto anchor = std::make_shared<Anchor>(device, old ? old->idle_stream : nullptr);
  if (!old && driver.table->create_stream(driver.device, TGT_STREAM_COMMUNICATION,
                                          &anchor->idle_stream) != TGT_SUCCESS)
    return nullptr;
  anchor->event = mark(device, anchor->idle_stream);
  if (!anchor->event ||
      driver.table->wait_event(driver.device, nullptr, anchor->event) != TGT_SUCCESS)
    return nullptr;
  anchor->time = now();
  lock.lock();
  anchors_[device.id()].swap(anchor);
  lock.unlock();
  return mark(device, event.stream);
}

void Stopwatch::defer(const Event &event, tgt_plugin_event *first, Interval on_host,
                      std::function<void(Interval)> done) {
  tgt_plugin_event *last = mark(*event.device, event.stream);
  const Lock lock(mutex_);
  pending_.push_back(
      {event.device, anchors_[event.device->id()], first, last, on_host, std::move(done)});
  has_pending_ = true;
}

Interval Stopwatch::measure(const Pending &work) {
  const Driver &driver = work.device->driver();
  Interval interval{};
  if (!work.last || !work.anchor ||
      driver.table->measure_events(driver.device, work.anchor->event, work.first,
                                   &interval.start) != TGT_SUCCESS ||
      driver.table->measure_events(driver.device, work.first, work.last, &interval.duration) !=
          TGT_SUCCESS)
    return work.on_host;
  interval.start += work.anchor->time;
  return interval;
}

void Stopwatch::collect(Patience patience) {
  for (Lock lock(mutex_); (has_pending_ = !pending_.empty()); lock.lock()) {
    const bool waits = patience == Patience::kWaiting || pending_.size() > kMostPending;
    Pending work = std::move(pending_.front());
    pending_.pop_front();
    // No driver is called under the lock.
    lock.unlock();
    const Driver &driver = work.device->driver();
    bool is_complete = true;
    if (work.last && waits)
      driver.table->wait_event(driver.device, nullptr, work.last);
    else if (work.last &&
             driver.table->query_event(driver.device, work.last, &is_complete) != TGT_SUCCESS)
      is_complete = true;
    if (!is_complete && patience == Patience::kNone) {
      lock.lock();
      pending_.push_front(std::move(work));
      has_pending_ = true;
      return;
    }
    if (is_complete)
      work.done(measure(work));
    release(*work.device, work.first);
    release(*work.device, work.last);
    work.anchor = nullptr;
  }
}

void Stopwatch::on_fork(tgt_fork_phase phase) {
  // The plugins are still locked, so the parent's events are leaked.
  if (phase == TGT_FORK_CHILD)
    new auto(std::exchange(pending_, {}));
  hold_across_fork(mutex_, phase);
}

} // namespace libtarget::tools

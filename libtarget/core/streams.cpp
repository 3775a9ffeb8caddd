#include "core/streams.h"

#include "support/log.h"

#include <array>
#include <span>

namespace libtarget {
namespace {

/// A kernel's failure stays for the stream's owner, and a driver that has gone runs nothing.
void warn_of(const Status &status) try {
  if (!status.ok() && status.code() != TGT_ERROR_KERNEL_FAILED &&
      status.code() != TGT_ERROR_NO_DEVICE)
    warn_once(status.within("while waiting for a device's streams").message());
} catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): the wait must go on.
}

} // namespace

Result<tgt_plugin_stream *> Streams::create(tgt_stream_kind kind) {
  // The record comes first, so that nothing can fail once the stream is there.
  Map made;
  Map::node_type node = made.extract(made.try_emplace(nullptr).first);
  TGT_TRY(driver_.call(&tgt_plugin::create_stream, kind, &node.key()));
  const Lock lock(mutex_);
  return busy_.insert(std::move(node)).position->first;
}

Streams::Record *Streams::find(tgt_plugin_stream *stream) {
  for (Map *map : {&busy_, &idle_}) {
    if (const auto found = map->find(stream); found != map->end())
      return &found->second;
  }
  return nullptr;
}

Streams::Record &Streams::track(tgt_plugin_stream *stream) {
  const Lock lock(mutex_);
  Record &record = idle_.insert(busy_.extract(stream)).position->second;
  record.is_tracked_ = true;
  record.has_new_work_ = false;
  return record;
}

void Streams::untrack(tgt_plugin_stream *stream) {
  const Lock lock(mutex_);
  busy_.insert(idle_.extract(stream));
  find(stream)->is_tracked_ = false;
}

void Streams::mark_busy(tgt_plugin_stream *stream) {
  const Lock lock(mutex_);
  busy_.insert(idle_.extract(stream));
  find(stream)->has_new_work_ = true;
}

Status Streams::destroy(tgt_plugin_stream *stream) {
  Status outcome = wait(stream);
  {
    const Lock lock(mutex_);
    set_failure(*find(stream), {});
    busy_.erase(stream);
    idle_.erase(stream);
  }
  driver_.table->destroy_stream(driver_.device, stream);
  return outcome;
}

tgt_plugin_event *Streams::record_or_wait(tgt_plugin_stream *stream, Record &record) try {
  // If it cannot record, the plugin has waited instead.
  tgt_plugin_event *event = nullptr;
  const Status status = driver_.call(&tgt_plugin::record_event, stream, &event);
  warn_of(status);
  return status.ok() ? event : nullptr;
} catch (const std::bad_alloc &) {
  set_failure(record, first_failure(record.failure_.copy(), wait_in_plugin(stream)));
  return nullptr;
}

void Streams::drain() {
  struct Awaited {
    tgt_plugin_stream *stream;
    tgt_plugin_event *event;
  };
  std::array<Awaited, 64> batch;
  Lock lock(mutex_);
  const uint64_t number = ++drain_count_;
  for (auto next = busy_.begin(); next != busy_.end();) {
    size_t count = 0;
    for (; next != busy_.end() && count < batch.size(); ++next) {
      next->second.has_new_work_ = false;
      next->second.last_drain_ = number;
      batch[count++] = {next->first, record_or_wait(next->first, next->second)};
    }
    lock.unlock();
    for (const auto [stream, event] : std::span(batch.data(), count)) {
      if (!event)
        continue;
      warn_of(unless_heap_is_full(
          [&] { return driver_.call(&tgt_plugin::wait_event, nullptr, event); }));
      driver_.table->release_event(driver_.device, event);
    }
    lock.lock();
    // A stream stays busy until here, so that a drain on another thread waits for it too.
    for (const auto [stream, event] : std::span(batch.data(), count)) {
      const auto found = busy_.find(stream);
      if (found != busy_.end() && found->second.is_tracked_ && !found->second.has_new_work_ &&
          found->second.last_drain_ == number)
        idle_.insert(busy_.extract(found));
    }
    next = busy_.upper_bound(batch[count - 1].stream);
  }
}

void Streams::set_failure(Record &record, Status failure) {
  failure_count_ += size_t{record.failure_.ok()} - size_t{failure.ok()};
  record.failure_ = std::move(failure);
}

void Streams::keep_failure(tgt_plugin_stream *stream, const Status &failure) {
  const Lock lock(mutex_);
  if (Record *record = find(stream); record && record->failure_.ok())
    set_failure(*record, failure.copy());
}

Status Streams::kept_failure(tgt_plugin_stream *stream) {
  if (failure_count_.load(std::memory_order_relaxed) == 0) [[likely]]
    return {};
  const Lock lock(mutex_);
  const Record *record = find(stream);
  return record ? record->failure_.copy() : Status();
}

Status Streams::take_failure(tgt_plugin_stream *stream) {
  const Lock lock(mutex_);
  Record &record = *find(stream);
  Status failure = record.failure_.copy();
  set_failure(record, {});
  return failure;
}

} // namespace libtarget

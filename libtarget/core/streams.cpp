#include "core/streams.h"

#include "support/log.h"

#include <algorithm>

namespace libtarget {
namespace {

/// A kernel's failure stays for the stream's owner, and a driver that has gone runs nothing.
bool succeeded(const Status &status) {
  if (!status.ok() && status.code() != TGT_ERROR_KERNEL_FAILED &&
      status.code() != TGT_ERROR_NO_DEVICE)
    warn_once(status.within("while waiting for a device's streams").message());
  return status.ok();
}

} // namespace

Result<tgt_plugin_stream *> Streams::create(tgt_stream_kind kind) {
  tgt_plugin_stream *stream = nullptr;
  TGT_TRY(driver_.call(&tgt_plugin::create_stream, kind, &stream));
  const Lock lock(mutex_);
  live_.push_back(stream);
  return stream;
}

Status Streams::destroy(tgt_plugin_stream *stream) {
  Status outcome = wait(stream);
  {
    const Lock lock(mutex_);
    std::erase(live_, stream);
  }
  driver_.table->destroy_stream(driver_.device, stream);
  return outcome;
}

void Streams::drain() {
  std::vector<tgt_plugin_event *> events;
  {
    const Lock lock(mutex_);
    for (tgt_plugin_stream *stream : live_) {
      // If it cannot record, the plugin has waited instead.
      tgt_plugin_event *event = nullptr;
      if (succeeded(driver_.call(&tgt_plugin::record_event, stream, &event)))
        events.push_back(event);
    }
  }
  for (tgt_plugin_event *event : events) {
    succeeded(driver_.call(&tgt_plugin::wait_event, nullptr, event));
    driver_.table->release_event(driver_.device, event);
  }
}

void Streams::keep_failure(tgt_plugin_stream *stream, const Status &failure) {
  const Lock lock(mutex_);
  if (std::ranges::find(live_, stream) != live_.end())
    failures_.try_emplace(stream, failure.copy());
  keeps_failures_ = !failures_.empty();
}

Status Streams::kept_failure(tgt_plugin_stream *stream) {
  if (!keeps_failures_.load(std::memory_order_relaxed)) [[likely]]
    return {};
  const Lock lock(mutex_);
  const auto found = failures_.find(stream);
  return found != failures_.end() ? found->second.copy() : Status();
}

Status Streams::take_failure(tgt_plugin_stream *stream) {
  const Lock lock(mutex_);
  auto node = failures_.extract(stream);
  keeps_failures_ = !failures_.empty();
  return node ? std::move(node.mapped()) : Status();
}

} // namespace libtarget

#include "core/streams.h"

#include "support/log.h"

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
  Status outcome = driver_.call(&tgt_plugin::wait_stream, stream);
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

} // namespace libtarget

#include "core/streams.h"

namespace libtarget {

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
      // Recording fails only on a device that is lost, where nothing runs any more.
      tgt_plugin_event *event = nullptr;
      if (driver_.table->record_event(driver_.device, stream, &event) == TGT_SUCCESS)
        events.push_back(event);
    }
  }
  for (tgt_plugin_event *event : events) {
    driver_.table->wait_event(driver_.device, nullptr, event);
    driver_.table->release_event(driver_.device, event);
  }
}

} // namespace libtarget

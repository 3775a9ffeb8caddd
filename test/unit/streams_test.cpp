#include "core/streams.h"

#include <doctest/doctest.h>

#include <vector>

using namespace libtarget;

namespace {

/// A plugin whose streams do nothing, and which counts the events that are recorded and awaited.
struct CountingPlugin {
  uintptr_t streams = 0;
  size_t recorded = 0;
  size_t awaited = 0;
};

CountingPlugin &of(tgt_plugin_device *device) {
  return *reinterpret_cast<CountingPlugin *>(device);
}

constexpr tgt_plugin kTable = {
    .create_stream =
        [](tgt_plugin_device *device, tgt_stream_kind, tgt_plugin_stream **stream) {
          *stream = reinterpret_cast<tgt_plugin_stream *>(++of(device).streams);
          return TGT_SUCCESS;
        },
    .record_event =
        [](tgt_plugin_device *device, tgt_plugin_stream *, tgt_plugin_event **event) {
          *event = reinterpret_cast<tgt_plugin_event *>(++of(device).recorded);
          return TGT_SUCCESS;
        },
    .wait_event =
        [](tgt_plugin_device *device, tgt_plugin_stream *, tgt_plugin_event *) {
          ++of(device).awaited;
          return TGT_SUCCESS;
        },
    .release_event = [](tgt_plugin_device *, tgt_plugin_event *) {},
};

} // namespace

TEST_CASE("a drain calls the driver only for the streams that may have work") {
  constexpr size_t kCount = 1000;
  CountingPlugin plugin;
  Streams streams({&kTable, reinterpret_cast<tgt_plugin_device *>(&plugin)});
  std::vector<std::pair<tgt_plugin_stream *, Streams::Record *>> all;
  for (size_t i = 0; i < kCount; ++i) {
    tgt_plugin_stream *stream = *streams.create(TGT_STREAM_COMPUTE);
    all.emplace_back(stream, &streams.track(stream));
  }
  const auto waits_of_drain = [&] {
    streams.drain();
    CHECK(std::exchange(plugin.recorded, 0) == plugin.awaited);
    return std::exchange(plugin.awaited, 0);
  };
  CHECK(waits_of_drain() == 0);
  for (const auto &[stream, record] : all)
    streams.note_work(stream, *record);
  CHECK(waits_of_drain() == kCount);
  CHECK(waits_of_drain() == 0);
  streams.note_work(all[7].first, *all[7].second);
  CHECK(waits_of_drain() == 1);

  // Other code may put work on these two at any time.
  streams.untrack(all[3].first);
  REQUIRE(streams.create(TGT_STREAM_COMPUTE).ok());
  CHECK(waits_of_drain() == 2);
  CHECK(waits_of_drain() == 2);
}

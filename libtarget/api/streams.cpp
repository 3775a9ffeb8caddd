#include "api/boundary.h"
#include "api/handle_table.h"

#include <map>

namespace libtarget::api {
namespace {

struct StreamRecord {
  OpenStream open;
  bool is_borrowed;
};

struct EventRecord {
  Device *device;
  tgt_plugin_event *event; ///< Null for the blocking stream, whose work is always complete.
  const Status
      *failure; ///< Owned; one from before the event that the plugin no longer has, or null.
};

/// The streams that the runtime lends, one for each device, kind and id.
struct LentStreams final : ForkParticipant {
  Mutex mutex;
  std::map<std::tuple<int, tgt_stream_kind, uint32_t>, tgt_stream> by_id;

  void on_fork(tgt_fork_phase phase) override { hold_across_fork(mutex, phase); }
};

template <typename T> T &shared() {
  constinit static Lazy<T> instance;
  return get_enrolled(instance, LockRank::kHandles);
}

using StreamTable = HandleTable<StreamRecord, HandleKind::kStream>;
using EventTable = HandleTable<EventRecord, HandleKind::kEvent>;

StreamTable &streams() { return shared<StreamTable>(); }
EventTable &events() { return shared<EventTable>(); }

Status bad_handle(const char *what, uint64_t handle, const char *fate) {
  if (handle == 0)
    return fail(TGT_ERROR_INVALID_HANDLE, "the {} is null", what);
  if (const bool is_event = events().find(handle); is_event || streams().find(handle))
    return fail(TGT_ERROR_INVALID_HANDLE, "the {} has the handle of {}", what,
                is_event ? "an event" : "a stream");
  return fail(TGT_ERROR_INVALID_HANDLE, "the {} has been {}, or was never made", what, fate);
}

Status too_many(const char *what) {
  return fail(TGT_ERROR_OUT_OF_MEMORY, "a process can have at most {} {} at once",
              EventTable::kCapacity, what);
}

Result<Queue> find_queue(tgt_stream stream) {
  TGT_TRY_VALUE(open, find_stream(stream));
  return open.queue;
}

Result<EventRecord> find_event(tgt_event event) {
  if (const EventRecord *record = events().find(event.handle))
    return *record;
  return bad_handle("event", event.handle, "released");
}

Status wait_on_host(const EventRecord &record) {
  if (!record.event)
    return {};
  Status waited = record.device->driver().call(&tgt_plugin::wait_event, nullptr, record.event);
  return record.failure ? record.failure->copy() : std::move(waited);
}

void release(const EventRecord &record) {
  if (record.event)
    record.device->driver().table->release_event(record.device->driver().device, record.event);
  delete record.failure;
}

Status create_stream(int number, tgt_stream_kind kind, bool is_borrowed, tgt_stream &stream) {
  TGT_TRY_VALUE(device, find_device(number));
  TGT_TRY_VALUE(created, device->streams().create(kind));
  Status added = unless_heap_is_full([&] {
    stream.handle =
        streams().add({{{device, created}, &device->streams().track(created)}, is_borrowed});
    return stream.handle != 0 ? Status() : too_many("streams");
  });
  return added.ok() ? Status()
                    : first_failure(std::move(added), device->streams().destroy(created));
}

Status destroy_stream(tgt_stream stream) {
  const std::optional<StreamRecord> record = streams().remove(stream.handle);
  if (!record)
    return bad_handle("stream", stream.handle, "destroyed");
  return record->open.queue.device->streams().destroy(record->open.queue.stream);
}

Status borrow_stream(int device, tgt_stream_kind kind, uint32_t id, tgt_stream &stream) {
  LentStreams &lent = shared<LentStreams>();
  Lock lock(lent.mutex);
  if (const auto found = lent.by_id.find({device, kind, id}); found != lent.by_id.end()) {
    stream = found->second;
    return {};
  }
  lock.unlock();
  tgt_stream created{};
  TGT_TRY(create_stream(device, kind, true, created));
  lock.lock();
  Status listed = unless_heap_is_full([&] {
    stream = lent.by_id.emplace(std::tuple(device, kind, id), created).first->second;
    return Status();
  });
  lock.unlock();
  if (listed.ok() && stream.handle == created.handle)
    return {};
  return first_failure(std::move(listed), destroy_stream(created));
}

} // namespace

Result<OpenStream> detail::find_stream(tgt_stream stream) {
  if (const StreamRecord *record = streams().find(stream.handle)) [[likely]]
    return record->open;
  return bad_handle("stream", stream.handle, "destroyed");
}

} // namespace libtarget::api

using namespace libtarget;
using namespace libtarget::api;

tgt_status tgt_compute_stream_create(int device, tgt_compute_stream *stream) {
  return guard(__func__, [&] {
    TGT_TRY(require(stream, "stream"));
    return create_stream(device, TGT_STREAM_COMPUTE, false, stream->stream);
  });
}

tgt_status tgt_communication_stream_create(int device, tgt_communication_stream *stream) {
  return guard(__func__, [&] {
    TGT_TRY(require(stream, "stream"));
    return create_stream(device, TGT_STREAM_COMMUNICATION, false, stream->stream);
  });
}

tgt_status tgt_compute_stream_borrow(int device, tgt_compute_stream_id id,
                                     tgt_compute_stream *stream) {
  return guard(__func__, [&] {
    TGT_TRY(require(stream, "stream"));
    return borrow_stream(device, TGT_STREAM_COMPUTE, id.value, stream->stream);
  });
}

tgt_status tgt_communication_stream_borrow(int device, tgt_communication_stream_id id,
                                           tgt_communication_stream *stream) {
  return guard(__func__, [&] {
    TGT_TRY(require(stream, "stream"));
    return borrow_stream(device, TGT_STREAM_COMMUNICATION, id.value, stream->stream);
  });
}

tgt_status tgt_stream_destroy(tgt_stream stream) {
  return guard(__func__, [&] {
    const StreamRecord *record = streams().find(stream.handle);
    if ((stream.handle & TGT_BLOCKING_STREAM_BIT) != 0 || (record && record->is_borrowed))
      return fail(TGT_ERROR_INVALID_ARGUMENT, "a blocking or borrowed stream is the runtime's own");
    return destroy_stream(stream);
  });
}

tgt_status tgt_stream_wait(tgt_stream stream) {
  return guard(__func__, [&] {
    TGT_TRY_VALUE(queue, find_queue(stream));
    return queue.stream ? queue.device->streams().wait(queue.stream) : Status();
  });
}

tgt_status tgt_event_record(tgt_stream stream, tgt_event *event) {
  return guard(__func__, [&]() -> Status {
    TGT_TRY(require(event, "event"));
    TGT_TRY_VALUE(queue, find_queue(stream));
    EventRecord record{queue.device, nullptr, nullptr};
    if (queue.stream)
      TGT_TRY(queue.device->driver().call(&tgt_plugin::record_event, queue.stream, &record.event));
    Status added = unless_heap_is_full([&] {
      if (Status kept = queue.device->streams().kept_failure(queue.stream); !kept.ok())
        record.failure = new Status(std::move(kept));
      event->handle = events().add(record);
      return event->handle != 0 ? Status() : too_many("events");
    });
    if (!added.ok())
      release(record);
    return added;
  });
}

tgt_status tgt_event_wait(tgt_event event) {
  return guard(__func__, [&] {
    TGT_TRY_VALUE(record, find_event(event));
    return wait_on_host(record);
  });
}

tgt_status tgt_event_is_complete(tgt_event event, bool *complete) {
  return guard(__func__, [&] {
    TGT_TRY(require(complete, "complete"));
    TGT_TRY_VALUE(record, find_event(event));
    *complete = true;
    return record.event
               ? record.device->driver().call(&tgt_plugin::query_event, record.event, complete)
               : Status();
  });
}

tgt_status tgt_stream_wait_event(tgt_stream stream, tgt_event event) {
  return guard(__func__, [&] {
    TGT_TRY_VALUE(queue, find_queue(stream));
    TGT_TRY_VALUE(record, find_event(event));
    if (!record.event || !queue.stream || record.device != queue.device)
      return wait_on_host(record);
    if (record.failure)
      queue.device->streams().keep_failure(queue.stream, *record.failure);
    return queue.device->driver().call(&tgt_plugin::wait_event, queue.stream, record.event);
  });
}

tgt_status tgt_event_release(tgt_event event) {
  return guard(__func__, [&]() -> Status {
    const std::optional<EventRecord> record = events().remove(event.handle);
    if (!record)
      return bad_handle("event", event.handle, "released");
    release(*record);
    return {};
  });
}

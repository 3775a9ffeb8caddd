#include "gpu/stream.h"

#include <alloca.h>

#include <algorithm>

namespace libtarget::gpu {

constexpr size_t kUsualWaiters = 4;

Status Event::wait(Context &context) const {
  TGT_TRY(context.wait(&Driver::wait_event, native.get()));
  TGT_TRY(failure.copy());
  return watch.check();
}

Result<bool> Event::is_complete(Context &context) const {
  const CallResult reply = context.try_call_fast(&Driver::query_event, native.get());
  if (context.platform().is(ErrorKind::kNotReady, reply))
    return false;
  TGT_TRY(context.platform().check(reply));
  return true;
}

Result<std::unique_ptr<Stream>> Stream::create(Context &context, tgt_stream_kind kind, Use use) {
  NativeStream *native = nullptr;
  TGT_TRY(context.create_stream(kind, native));
  std::unique_ptr<Stream> stream(new (std::nothrow) Stream(context, native, use));
  if (!stream) {
    context.dispose(&Driver::destroy_stream, native);
    return Status::for_full_heap();
  }
  // So that a wait works when the heap is full.
  stream->awaited_watches_.reserve(kUsualWaiters);
  return stream;
}

Stream::~Stream() { context_.dispose(&Driver::destroy_stream, native_); }

Status Stream::flush() {
  if (held_failure_.ok()) [[likely]]
    held_failure_ = staging_.flush();
  return held_failure_.ok() ? Status() : held_failure_.copy();
}

bool Stream::should_stage(tgt_copy_direction direction, const void *host, size_t bytes) const {
  const bool is_possible = direction == TGT_COPY_TO_HOST
                               ? use_ == Use::kBorrowed
                               : direction == TGT_COPY_TO_DEVICE && !may_write_host_;
  // A large copy gains nothing: the driver stages it in pieces, as fast as we could.
  return is_possible && bytes <= Staging::kLargestCopy && !is_exposed_ &&
         context_.platform().addresses().find(as<uintptr_t>(host)).bytes == 0;
}

size_t Stream::bytes_of_one_kind(tgt_copy_direction direction, const void *to, const void *from,
                                 size_t bytes) const {
  const auto host = as<uintptr_t>(direction == TGT_COPY_TO_HOST ? to : from);
  return direction == TGT_COPY_ON_DEVICE
             ? bytes
             : context_.platform().addresses().bytes_before_edge(host, bytes);
}

Status Stream::copy(tgt_copy_direction direction, void *to, const void *from, size_t bytes) {
  // A driver refuses a copy of memory that is only partly pinned.
  for (size_t done = 0, part = 0; done < bytes; done += part) {
    void *target = static_cast<char *>(to) + done;
    const void *source = static_cast<const char *>(from) + done;
    part = bytes_of_one_kind(direction, target, source, bytes - done);
    TGT_TRY(copy_one_kind(direction, target, source, part));
  }
  return {};
}

Status Stream::copy_one_kind(tgt_copy_direction direction, void *to, const void *from,
                             size_t bytes) {
  const bool is_download = direction == TGT_COPY_TO_HOST;
  void *host = is_download ? to : const_cast<void *>(from);
  const Lock lock(mutex_);
  if (!should_stage(direction, host, bytes)) {
    may_write_host_ |= is_download;
    return enqueue(&Driver::copy, direction, to, from, bytes);
  }
  if (!held_failure_.ok() || !staging_.has_room(direction, bytes))
    TGT_TRY(flush());
  staging_.hold(direction, host, as<uintptr_t>(is_download ? from : to), bytes);
  ++submitted_;
  return use_ == Use::kBorrowed ? Status() : flush();
}

Status Stream::copy_rows(const tgt_row_copy &rows) {
  const auto direction = static_cast<tgt_copy_direction>(rows.direction);
  const size_t host_pitch = direction == TGT_COPY_TO_HOST ? rows.to_pitch : rows.from_pitch;
  const size_t extent = (rows.row_count - 1) * host_pitch + rows.row_bytes;
  if (std::max(rows.to_pitch, rows.from_pitch) <= context_.description().max_pitch &&
      bytes_of_one_kind(direction, rows.to, rows.from, extent) == extent) {
    const Lock lock(mutex_);
    TGT_TRY(flush());
    may_write_host_ |= direction == TGT_COPY_TO_HOST;
    const CallResult reply = submit(&Driver::copy_rows, rows);
    // Within a device, CUDA may refuse a pitch that it did not choose itself.
    if (direction != TGT_COPY_ON_DEVICE || !context_.platform().is(ErrorKind::kInvalidValue, reply))
      return context_.platform().check(reply);
  }
  for (size_t row = 0; row < rows.row_count; ++row)
    TGT_TRY(copy(direction, static_cast<char *>(rows.to) + row * rows.to_pitch,
                 static_cast<const char *>(rows.from) + row * rows.from_pitch, rows.row_bytes));
  return {};
}

Status Stream::copy_from_peer(void *to, const Context &peer, const void *from, size_t bytes) {
  const Lock lock(mutex_);
  return enqueue(&Driver::copy_peer, context_.native(), to, peer.native(), from, bytes);
}

Status Stream::fill(void *address, uint8_t value, size_t bytes) {
  const Lock lock(mutex_);
  return enqueue(&Driver::fill, address, value, bytes);
}

bool Stream::kernels_may_write_host() const {
  // On a program's own stream, a kernel may write pinned memory that other code allocated.
  return use_ == Use::kShared ||
         (context_.description().properties.flags & TGT_DEVICE_REACHES_HOST_MEMORY) != 0;
}

Status Stream::launch(const Kernel &kernel, const tgt_plugin_launch &launch) {
  TGT_TRY(kernel.prepare(context_, launch));
  auto *pointers = static_cast<void **>(alloca((launch.arg_count + 1) * sizeof(void *)));
  for (size_t i = 0; i < launch.arg_count; ++i)
    pointers[i] = argument_at(launch, i).data;
  const LaunchArguments arguments = launch.convention == TGT_CALL_PACKED
                                        ? LaunchArguments{nullptr, launch.args}
                                        : LaunchArguments{pointers, nullptr};
  const Lock lock(mutex_);
  if (kernel.failures)
    watch_.add(kernel);
  may_write_host_ |= kernels_may_write_host();
  const Status status =
      enqueue(&Driver::launch, kernel.function->native(), *launch.grid, arguments);
  return status.ok() ? Status()
                     : status.within(fmt::format("cannot launch kernel '{}'", kernel.name));
}

Status Stream::launch(Graph &graph) {
  const Lock lock(mutex_);
  for (const Kernel *kernel : graph.fallible_kernels())
    watch_.add(*kernel);
  may_write_host_ |= graph.has_downloads() || (graph.has_kernels() && kernels_may_write_host());
  TGT_TRY(graph.with_executable(
      [&](NativeExecutable *executable) { return enqueue(&Driver::launch_graph, executable); }));
  // A driver may read an upload's pageable source at once. That is safe because a plain download to
  // such memory blocks, which a node need not do.
  return graph.has_pageable_downloads() ? context_.wait(&Driver::wait_stream, native_) : Status();
}

Result<std::unique_ptr<Event>> Stream::record(std::unique_ptr<Event> event, bool is_timed) {
  Status status;
  if (!event) {
    event = std::make_unique<Event>();
    Result<OwnedEvent> native = create_event(context_, is_timed);
    event->native = std::move(*native);
    event->is_reusable = is_borrowed() && !is_timed;
    status = native.take_status();
  }
  Lock lock(mutex_);
  event->watch = watch_;
  event->failure = flush();
  event->may_write_host = may_write_host_;
  for (const FailureWatch *awaited : awaited_watches_)
    event->watch.add(*awaited);
  // The borrower may go on as soon as it has the event, and must know if its copies were dropped.
  if (status.ok() && is_borrowed())
    status = event->failure.copy();
  if (status.ok())
    status = context_.call_fast(&Driver::record, native_, event->native.get());
  lock.unlock();
  if (status.ok())
    return event;
  // The caller may have wanted the event in order to know when memory can be freed.
  static_cast<void>(context_.wait(&Driver::wait_stream, native_));
  return status;
}

Status Stream::await(const Event &event) {
  const Lock lock(mutex_);
  TGT_TRY(enqueue(&Driver::await, event.native.get()));
  watch_.add(event.watch);
  held_failure_ = event.failure.copy();
  may_write_host_ |= event.may_write_host;
  return {};
}

Status Stream::wait() {
  Lock lock(mutex_);
  Status status = flush();
  held_failure_ = {};
  const uint64_t goal = submitted_;
  if (goal == completed_ && !is_exposed_)
    return status;

  FailureWatch watch;
  awaited_watches_.push_back(&watch);
  watch = std::exchange(watch_, std::move(spare_watch_));
  lock.unlock();
  Status waited = context_.wait(&Driver::wait_stream, native_);
  if (status.ok())
    status = std::move(waited);
  const bool has_copied = status.ok();
  if (status.ok() && !watch.empty())
    status = unless_heap_is_full([&] { return watch.check(); });

  lock.lock();
  std::erase(awaited_watches_, &watch);
  watch.clear();
  spare_watch_ = std::move(watch);
  completed_ = std::max(completed_, goal);
  if (goal == submitted_) {
    staging_.settle(has_copied);
    may_write_host_ = is_exposed_;
  }
  return status;
}

Result<NativeStream *> Stream::expose() {
  const Lock lock(mutex_);
  TGT_TRY(flush());
  is_exposed_ = may_write_host_ = true;
  return native_;
}

} // namespace libtarget::gpu

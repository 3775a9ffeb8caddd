#include "driver/streams.h"

#include "device/clock.h"
#include "driver/hip_habits.h"

#include <pthread.h>
#include <utility>

namespace gpusim {
namespace {

/// Those with pending work, destroyed or not, in the order in which they got it.
std::vector<StreamPointer> &busy_streams() {
  static auto *streams = new std::vector<StreamPointer>;
  return *streams;
}

void finish_first(const StreamPointer &stream) {
  stream->pending.pop_front();
  ++stream->finished;
  if (stream->pending.empty())
    std::erase(busy_streams(), stream);
  announce_change();
}

/// Returns false if the operation has more to do. After a fault, the device runs nothing.
bool run_first(const StreamPointer &stream) {
  Device &device = *stream->device;
  try {
    if (const auto &run = stream->pending.front().run; device.fault == Error::None && run && !run())
      return false;
  } catch (const Failure &failure) {
    device.fault = failure.error;
    report("device " + std::to_string(device.ordinal) + " faulted: " + failure.reason);
    hip_habits::after_fault();
  }
  finish_first(stream);
  return true;
}

bool can_start(const Stream &stream) {
  for (const Mark &mark : stream.pending.front().after)
    if (!mark.is_reached())
      return false;
  return true;
}

/// Adds the streams whose first operation must run before `mark` is reached.
void find_needed(const Mark &mark, std::set<const Stream *> &needed) {
  if (!mark.is_reached() && needed.insert(mark.stream.get()).second)
    for (const Mark &earlier : mark.stream->pending.front().after)
      find_needed(earlier, needed);
}

enum class Progress { Finished, Unfinished, Blocked };

/// Runs one operation, chosen at random among those that could run now on hardware.
Progress step(const Mark &goal, bool only_needed) {
  std::set<const Stream *> needed;
  find_needed(goal, needed);
  std::vector<StreamPointer> choices;
  for (const StreamPointer &stream : busy_streams())
    if ((!only_needed || needed.contains(stream.get())) && can_start(*stream) &&
        !stream->pending.front().host_function)
      choices.push_back(stream);
  if (choices.empty())
    return Progress::Blocked;
  return run_first(choices[driver().random.below(choices.size())]) ? Progress::Finished
                                                                   : Progress::Unfinished;
}

bool runs_only_what_is_needed() { return driver().seed % 2 == 1; }

template <class Predicate> void work_until(const Mark &goal, Predicate is_done) {
  bool only_needed = runs_only_what_is_needed();
  while (!is_done()) {
    const Progress progress = step(goal, only_needed);
    if (progress == Progress::Blocked) {
      wait_for_change();
    } else if (progress == Progress::Unfinished) {
      only_needed = false; // The kernel may be waiting for one in another stream.
      let_others_in();
    }
  }
}

void run_next_host_function(const StreamPointer &stream) {
  const Mark all{stream, ~uint64_t{0}};
  work_until(all, [&] { return stream->pending.front().host_function && can_start(*stream); });
  const std::function<void(Error)> function = stream->pending.front().host_function;
  const Error fault = stream->device->fault;
  unlock_driver();
  is_in_host_function = true;
  function(fault);
  is_in_host_function = false;
  lock_driver();
  finish_first(stream);
}

/// A program may wait for a host function without telling the driver, so that counts as a wait.
void *serve_host_functions(void *argument) {
  lock_driver();
  try {
    const std::unique_ptr<StreamPointer> stream(static_cast<StreamPointer *>(argument));
    wait_for_change(1);
    for (; (*stream)->host_functions != 0 && !driver().is_dead; --(*stream)->host_functions)
      run_next_host_function(*stream);
  } catch (const Failure &) { // NOLINT(bugprone-empty-catch): the driver has shut down
  }
  unlock_driver();
  return nullptr;
}

Mark last_of(const StreamPointer &stream) {
  return {stream, stream->finished + stream->pending.size()};
}

/// The null stream and the blocking streams of its device wait for each other.
std::vector<Mark> implicit_waits(const StreamPointer &stream) {
  std::vector<Mark> marks;
  const StreamPointer &null = null_stream(*stream->device);
  for (const StreamPointer &other : busy_streams())
    if (other != stream && other->device == stream->device && other->is_blocking &&
        stream->is_blocking && (stream == null || other == null))
      marks.push_back(last_of(other));
  return marks;
}

} // namespace

bool Mark::is_reached() const { return stream == nullptr || stream->finished >= count; }

const StreamPointer &null_stream(Device &device) {
  if (device.null_stream == nullptr)
    device.null_stream = make_stream(device, true, 0);
  return device.null_stream;
}

StreamPointer make_stream(Device &device, bool is_blocking, int priority) {
  if (!std::exchange(device.has_had_stream, true))
    hip_habits::at_first_stream_of_device();
  return std::make_shared<Stream>(Stream{&device, is_blocking, priority});
}

Mark enqueue(const StreamPointer &stream, Operation operation) {
  healthy(*stream->device);
  for (const Mark &mark : implicit_waits(stream))
    operation.after.push_back(mark);
  if (stream->pending.empty())
    busy_streams().push_back(stream);
  stream->pending.push_back(std::move(operation));
  return last_of(stream);
}

void enqueue_host_function(const StreamPointer &stream,
                           const std::function<void(Error)> &function) {
  healthy(*stream->device);
  if (stream->host_functions == 0) {
    pthread_t thread{};
    auto argument = std::make_unique<StreamPointer>(stream);
    require(pthread_create(&thread, nullptr, serve_host_functions, argument.get()) == 0,
            "the host cannot start a thread", Error::OutOfMemory);
    argument.release(); // NOLINT(bugprone-unused-return-value): the thread owns it
    pthread_detach(thread);
  }
  ++stream->host_functions;
  enqueue(stream, {nullptr, function});
}

Mark end_of(const StreamPointer &stream) {
  const bool follows_others =
      stream == stream->device->null_stream && !implicit_waits(stream).empty();
  return follows_others ? enqueue(stream, {}) : last_of(stream);
}

void wait(const Mark &mark) {
  driver().blocked_calls += mark.is_reached() ? 0 : 1;
  work_until(mark, [&] { return mark.is_reached(); });
  if (mark.stream != nullptr)
    healthy(*mark.stream->device);
}

void query(const Mark &mark) {
  const bool is_reached = mark.is_reached();
  if (!is_reached && step(mark, runs_only_what_is_needed()) == Progress::Unfinished)
    step(mark, false);
  if (mark.stream != nullptr)
    healthy(*mark.stream->device);
  require(is_reached, "the work is not done", Error::NotReady);
}

void query(const StreamPointer &stream) {
  if (stream == stream->device->null_stream)
    for (const Mark &mark : implicit_waits(stream))
      query(mark);
  query(last_of(stream));
}

void drain(Device &device) {
  // A stream of its own gathers the others, so that they are served in a random order.
  const StreamPointer gatherer = make_stream(device, false, 0);
  Operation nothing;
  for (const StreamPointer &stream : busy_streams())
    if (stream->device == &device)
      nothing.after.push_back(last_of(stream));
  gatherer->pending.push_back(nothing);
  driver().blocked_calls += nothing.after.empty() ? 0 : 1;
  work_until({gatherer, 1}, [&] { return can_start(*gatherer); });
}

void synchronize(Device &device) {
  drain(device);
  healthy(device);
}

void abandon_work(Device &device) {
  device.fault = Error::ContextIsDestroyed;
  if (!driver().is_dead)
    drain(device);
  device.fault = Error::None;
}

uint64_t count_pending() {
  uint64_t count = 0;
  for (const StreamPointer &stream : busy_streams())
    count += stream->pending.size();
  return count;
}

void record(Event &event, const StreamPointer &stream) {
  require(event.device == stream->device, "the event and the stream are of different devices",
          Error::InvalidHandle);
  const auto time = std::make_shared<uint64_t>(0);
  event.mark = enqueue(stream, {[time] {
                         *time = nanoseconds();
                         return true;
                       }});
  event.nanoseconds = time;
}

Mark mark_of(const Event &event) {
  return {event.mark.stream, (driver().sabotage & GPUSIM_EARLY_EVENT) != 0 ? 0 : event.mark.count};
}

void wait_for_event(const StreamPointer &stream, const Event &event) {
  const bool is_dropped = (driver().sabotage & GPUSIM_DROP_STREAM_WAIT) != 0;
  enqueue(stream, {nullptr, nullptr, {is_dropped ? Mark{} : mark_of(event)}});
}

float elapsed_milliseconds(const Event &start, const Event &end) {
  require(start.has_timing && end.has_timing && start.nanoseconds && end.nanoseconds &&
              start.device == end.device,
          "the events were not both recorded, with timing, on one device", Error::InvalidHandle);
  query(start.mark);
  query(end.mark);
  return static_cast<float>(static_cast<int64_t>(*end.nanoseconds - *start.nanoseconds)) / 1e6F;
}

} // namespace gpusim

#include "core/host_calls/server.h"

#include "core/host_calls/services.h"
#include "core/queue.h"
#include "device_runtime/host_call_protocol.h"
#include "support/kernel_exit.h"
#include "support/log.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

namespace libtarget::host_calls {
namespace {

using host_interface::Connection, host_interface::Slot, host_interface::Step;

constexpr const char *kConnectionVariable = "__tgt_host_calls";
constexpr uint32_t kSlotCount = 32;
constexpr size_t kSlotsBytes = kSlotCount * sizeof(Slot);

/// The call that is passing through one slot.
class Conversation {
public:
  /// Returns whether there was a packet to answer.
  bool answer(Slot &slot, const Device &device) {
    const uint64_t asked = std::atomic_ref(slot.asked).load(std::memory_order_acquire);
    if (asked == answered_)
      return false;
    if (const Status status = unless_heap_is_full([&] { return take_packet(slot); }); status.ok()) {
      give_packet(slot);
    } else {
      // The kernel will trap, and HIP 5 and 6 abort there.
      std::fflush(stdout);
      log_line("error", status.within("a kernel on " + device.label() + " is stopped").message());
      request_ = {};
      slot.reply_words = Slot::kRefused;
    }
    std::atomic_ref(slot.answered).store(answered_ = asked, std::memory_order_release);
    return true;
  }

private:
  Status take_packet(const Slot &slot) {
    const auto step = static_cast<Step>(slot.step);
    if (step == Step::kContinue)
      return {};
    reply_ = std::vector<uint64_t>();
    sent_ = 0;
    request_.insert(request_.end(), slot.words,
                    slot.words + std::min(slot.request_words, Slot::kWords));
    if (step == Step::kKeep)
      return {};
    const std::vector<uint64_t> words = std::move(request_);
    request_.clear();
    Request request(words);
    Reply reply(reply_);
    // Threads that run on while `exit` ends their kernel are to have no effect.
    return has_released_a_kernel() ? Status() : serve(request, reply);
  }

  void give_packet(Slot &slot) {
    const size_t count = std::min<size_t>(reply_.size() - sent_, Slot::kWords);
    std::ranges::copy(std::span(reply_).subspan(sent_, count), slot.words);
    slot.reply_words = static_cast<uint32_t>(count);
    sent_ += count;
  }

  uint64_t answered_ = 0;
  std::vector<uint64_t> request_;
  std::vector<uint64_t> reply_;
  size_t sent_ = 0;
};

class Server {
public:
  explicit Server(Device &device) : device_(device) {}
  Server(const Server &) = delete;
  /// Only for one that never started.
  ~Server() {
    if (connection_.slots)
      static_cast<void>(device_.unpin(slots_));
    if (slots_)
      munmap(slots_, kSlotsBytes);
    if (locks_.address != 0)
      device_.pool().release(locks_);
  }

  Status prepare() {
    constexpr size_t kLockBytes = kSlotCount * sizeof(uint32_t);
    TGT_TRY_VALUE(locks, device_.pool().allocate(kLockBytes, MemoryPool::kMinAlignment));
    locks_ = locks;
    connection_.locks = reinterpret_cast<uint32_t *>(locks.address);
    TGT_TRY(Queue{&device_}.execute(Fill{connection_.locks, 0, kLockBytes}));
    TGT_TRY(map_slots());
    TGT_TRY_VALUE(address, device_.pin(slots_, kSlotsBytes));
    connection_.slots = static_cast<Slot *>(address);
    return {};
  }

  Status start() {
    const auto run = [](void *self) -> void * { static_cast<Server *>(self)->run(); };
    TGT_TRY_VALUE(thread, start_thread(device_, run, this));
    pthread_detach(thread);
    return {};
  }

  const Connection &connection() const { return connection_; }

private:
  /// On pages of their own, which a forked child does not get. Otherwise this process's next write
  /// could move it to a copy, while the device keeps the pinned page.
  Status map_slots() {
    void *pages =
        mmap(nullptr, kSlotsBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
      return Status::for_full_heap();
    slots_ = static_cast<Slot *>(pages);
    if (madvise(pages, kSlotsBytes, MADV_DONTFORK) != 0)
      return fail(TGT_ERROR_SYSTEM, "madvise failed: {}", std::strerror(errno));
    return {};
  }

  /// A kernel cannot wake a thread, so this polls. Its naps are a small part of the time since the
  /// last call, which bounds both what a kernel loses and what a quiet device costs.
  [[noreturn]] void run() {
    using Clock = std::chrono::steady_clock;
    constexpr Clock::duration kEagerTime = std::chrono::microseconds(100);
    constexpr Clock::duration kLongestNap = std::chrono::milliseconds(20);
    constexpr int kQuietTimePerNap = 16;
    for (Clock::time_point last_call = Clock::now();;) {
      bool was_called = false;
      for (uint32_t i = 0; i < kSlotCount; ++i)
        was_called |= conversations_[i].answer(slots_[i], device_);
      const Clock::time_point now = Clock::now();
      if (was_called)
        last_call = now;
      else if (now - last_call > kEagerTime)
        std::this_thread::sleep_for(std::min((now - last_call) / kQuietTimePerNap, kLongestNap));
    }
  }

  /// Pinned in place, since a driver frees its own pinned memory in an exit handler. So the thread
  /// need not stop before that, and serves every handler's kernels.
  Slot *slots_ = nullptr;
  std::array<Conversation, kSlotCount> conversations_;
  Device &device_;
  Block locks_;
  Connection connection_{.slots = nullptr, .locks = nullptr, .slot_count = kSlotCount};
};

constinit std::array<Lazy<Server>, kMaxDevices> servers;

Result<const Server *> server_of(Device &device) {
  Lazy<Server> &server = servers[device.id()];
  if (server.peek())
    return server.peek();
  auto made = std::make_unique<Server>(device);
  TGT_TRY(made->prepare());
  // Nobody may find a server that has no thread, and only one may get a thread.
  const ForkExclusion exclusion;
  if (server.peek())
    return server.peek();
  TGT_TRY(made->start());
  return &server.publish(std::move(made));
}

} // namespace

Status connect(LoadedImage &image) {
  Device &device = image.device();
  if (device.kind() != DeviceKind::kGpu)
    return {};
  TGT_TRY_VALUE(variable, image.probe_global(kConnectionVariable));
  if (!variable.data)
    return {};
  Result<const Server *> server = server_of(device);
  if (!server.ok())
    return server.take_status().within("cannot let its kernels call the host");
  return Queue{&device}.execute(Copy{TGT_COPY_TO_DEVICE, variable.data, &(*server)->connection(),
                                     std::min(variable.size, sizeof(Connection))});
}

Result<pthread_t> start_thread(const Device &device, void *(*run)(void *), void *argument) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0)
    return fail(TGT_ERROR_SYSTEM, "cannot start the thread that serves {}: {}", device.label(),
                std::strerror(error));
  return thread;
}

} // namespace libtarget::host_calls

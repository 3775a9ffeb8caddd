/// For a driver whose exit handler frees what calls on other threads may still be using.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace libtarget::gpu {

/// Counts the calls that are inside the driver, so that `exit` can wait for them to return.
class CallGate {
public:
  /// Returns false if the gate closes before `call` has returned, and then only once it is empty:
  /// the caller would otherwise report an error, and could end the process first.
  bool pass(auto call) {
    is_inside = true;
    if ((state_.fetch_add(kOneCall) & kClosed) == 0) [[likely]]
      call();
    const bool is_open = (state_.fetch_sub(kOneCall) & kClosed) == 0;
    is_inside = false;
    if (!is_open) [[unlikely]]
      is_drained_.wait(false);
    return is_open;
  }

  void close() { state_.fetch_or(kClosed); }
  /// After `close`. Returns whether every other thread's call has returned in time.
  bool drain(std::chrono::milliseconds patience);

private:
  static constexpr uint32_t kClosed = 1;
  static constexpr uint32_t kOneCall = 2;

  /// A signal handler may call `exit` from inside the driver.
  static constinit inline thread_local bool is_inside = false;

  std::atomic<uint32_t> state_ = 0;
  std::atomic<bool> is_drained_ = false;
};

} // namespace libtarget::gpu

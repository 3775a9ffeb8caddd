/// The one interface on which tools hear what the runtime does.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace libtarget {

class Device;

struct Event {
  enum class Kind : uint8_t {
    kMappingMade,
    kMappingReused,
    kMappingReleased, ///< It lost a reference, and has others.
    kMappingRemoved,
    kPointerUnmatched,
    kCopyToDevice,
    kCopyToHost,
    kLaunch,
  };

  Kind kind;
  const Device &device;
  const char *site = nullptr; ///< Of the construct; see source_location.h.
  const char *name = nullptr; ///< Of the variable or kernel.
  uintptr_t host_address = 0;
  uintptr_t device_address = 0;
  size_t bytes = 0;
};

class Observer {
public:
  /// Called on the thread that does the work, with no lock held.
  virtual void on_event(const Event &event) = 0;

  /// The observer must never be destroyed.
  static void add(Observer &observer);
  /// What to test before making an event.
  static bool any() { return first_.load(std::memory_order_relaxed) != nullptr; }
  [[gnu::cold]] static void publish(const Event &event);

protected:
  ~Observer() = default;

private:
  constinit static inline std::atomic<Observer *> first_ = nullptr;
  Observer *next_ = nullptr;
};

} // namespace libtarget

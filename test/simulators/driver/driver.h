// The state of one simulated driver, and the door through which every call reaches it.
#pragma once

#include "control.h"
#include "device/architecture.h"
#include "device/failure.h"
#include "device/memory.h"
#include "device/random.h"
#include "driver/vendor.h"

#include <memory>
#include <vector>

namespace gpusim {

/// A device and its primary context.
struct Device {
  int ordinal = 0;
  Architecture gpu;
  int references = 0;
  bool has_had_stream = false;
  Error fault = Error::None; ///< Sticky.
  std::shared_ptr<struct Stream> null_stream;
  uint64_t stack_bytes = 1024; ///< For kernels with a dynamic stack. Both vendors' default.
};

uint64_t make_handle();

/// Handles are never reused, so a stale one is always recognised.
template <class T> class Handles {
public:
  explicit Handles(const char *noun) : noun_(noun) {}

  template <class Handle> void add(Handle *result, std::shared_ptr<T> object) {
    const uint64_t handle = make_handle();
    out(result) = reinterpret_cast<Handle>(handle);
    live[handle] = std::move(object);
  }

  const std::shared_ptr<T> &operator[](const void *handle) const {
    const auto found = live.find(reinterpret_cast<uint64_t>(handle));
    if (found == live.end())
      throw Failure{Error::InvalidHandle,
                    std::string("the ") + noun_ + " was destroyed or never made",
                    handle != nullptr ? Failure::Kind::Misuse : Failure::Kind::Ordinary};
    return found->second;
  }

  void remove(const void *handle) { live.erase(reinterpret_cast<uint64_t>(handle)); }

  void remove_all(const Device &device) {
    std::erase_if(live, [&](const auto &entry) { return entry.second->device == &device; });
  }

  std::map<uint64_t, std::shared_ptr<T>> live;

private:
  const char *noun_;
};

/// Guarded by one lock, which `serve` takes. It is never destroyed.
struct Driver {
  std::vector<Device> devices;
  Memory memory;
  Handles<struct Stream> streams{"stream"};
  Handles<struct Event> events{"event"};
  Handles<struct Module> modules{"module"};
  Handles<struct Function> functions{"function"};
  Handles<struct Graph> graphs{"graph"};
  Handles<struct GraphNode> nodes{"node"};
  Handles<struct GraphExecutable> executables{"executable graph"};

  int version = kVendor.version;
  bool has_peer_access = true;
  bool has_pcie_atomics = true;
  bool is_initialized = false;
  bool is_dead = false;
  unsigned sabotage = 0;
  uint64_t blocked_calls = 0;
  uint64_t seed = 1;
  Random random{1};
};

Driver &driver();

void initialize();
Device &device_at(int ordinal);
/// Throws the device's sticky error, if it has one.
Device &healthy(Device &device);
/// Destroys all that was made in the device's context, and forgets its fault.
void reset(Device &device);
bool can_access_peer(const Device &device, const Device &peer);
void enable_peer_access(const Device &device, const Device &peer);
void disable_peer_access(const Device &device, const Device &peer);
std::string name_of(const Device &device);
std::string bus_id_of(const Device &device);
void write_uuid(char (&bytes)[16], const Device &device);
/// Cuts `text` to fit.
void write_text(char *buffer, int64_t size, const std::string &text);
void report(const std::string &message);

// For the holder of the lock. The first two let go of it for a while, and throw if the driver has
// shut down meanwhile.

void wait_for_change(int most_milliseconds = 1000);
void let_others_in();
void announce_change();

void lock_driver();
void unlock_driver();
/// While set, this thread's calls are refused.
extern thread_local bool is_in_host_function;

enum class Needs { Initialization, Nothing };

Error serve(const char *name, Needs needs, void (*run)(const void *), const void *body);

/// Counts the call, lets it fail if a test asked for that, and runs `body` with the lock held.
template <class Body> Error serve(const char *name, Needs needs, const Body &body) {
  return serve(
      name, needs, [](const void *erased) { (*static_cast<const Body *>(erased))(); }, &body);
}

} // namespace gpusim

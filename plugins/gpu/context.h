#pragma once

#include "gpu/platform.h"

namespace libtarget::gpu {

/// A reference to a device's primary context. Every driver call for the device goes through it.
///
/// A call leaves the context current on its thread, as the vendors' own runtimes do.
class Context {
public:
  Context(Platform &platform, int index);
  Context(const Context &) = delete;
  ~Context();

  Status retain();
  /// Asks for the heap of the settings, once: a driver may grant less, and refuses to be asked
  /// again once a kernel has used it.
  Status set_up_heap();
  Status create_stream(tgt_stream_kind kind, NativeStream *&stream);

  Platform &platform() const { return platform_; }
  const DeviceDescription &description() const { return description_; }
  NativeDevice native() const { return native_; }

  /// Makes the context current first, since other code may have changed that.
  template <typename Function, typename... Args> CallResult ask(Function function, Args &&...args) {
    TGT_TRY_CALL(enter());
    return (driver_.*function)(args...);
  }
  template <typename Function, typename... Args> Status call(Function function, Args &&...args) {
    return platform_.check(ask(function, args...));
  }

  /// Skips that, for the frequent calls on a stream or an event. They name their context
  /// through their handle, so a driver either does the right thing or says that it cannot.
  template <typename Function, typename... Args>
  CallResult try_call_fast(Function function, Args &&...args) {
    if (was_entered_last()) [[likely]] {
      const CallResult reply = (driver_.*function)(args...);
      if (!platform_.is(ErrorKind::kWrongContext, reply)) [[likely]]
        return reply;
    }
    return ask(function, args...);
  }
  template <typename Function, typename... Args>
  Status call_fast(Function function, Args &&...args) {
    return platform_.check(try_call_fast(function, args...));
  }

  /// Waits for a stream or an event. The caller may free what the work uses as soon as this
  /// returns, so a wait that fails is tried once more, unless the driver has shut down meanwhile.
  /// The failure is returned all the same.
  template <typename Function, typename Handle> Status wait(Function function, Handle *handle) {
    const CallResult reply = try_call_fast(function, handle);
    if (!reply.ok() && platform_.is_usable()) [[unlikely]]
      static_cast<void>(ask(function, handle));
    return platform_.check(reply);
  }

  /// Releases a resource, unless the driver has shut down.
  template <typename Function, typename... Args> void dispose(Function function, Args... args) {
    if (!platform_.is_usable())
      return;
    warn_of(platform_.check(enter()));
    warn_of(platform_.check((driver_.*function)(args...)));
  }

  /// Aligned to TGT_PLUGIN_ALLOCATION_ALIGNMENT.
  Result<void *> allocate(tgt_memory_kind kind, size_t bytes);
  Status allocate_at(tgt_memory_kind kind, size_t bytes, void *address);
  void free(void *address);

private:
  CallResult enter();
  bool was_entered_last() const;

  Platform &platform_;
  const Driver &driver_;
  const DeviceDescription &description_;
  const int index_;
  const uint32_t serial_;
  NativeDevice native_;
  bool is_retained_ = false;
  std::atomic<bool> has_heap_ = false;
  std::atomic<bool> has_had_stream_ = false;
};

/// Owns memory from `Context::allocate`.
struct FreeMemory {
  Context *context = nullptr;
  void operator()(void *address) const { context->free(address); }
};
using OwnedMemory = std::unique_ptr<void, FreeMemory>;

Result<OwnedMemory> allocate_owned(Context &context, tgt_memory_kind kind, size_t bytes);

template <auto Destroy> struct Dispose {
  Context *context = nullptr;
  template <typename Native> void operator()(Native *handle) const {
    context->dispose(Destroy, handle);
  }
};
/// Owns a handle of the driver's.
template <typename Native, auto Destroy> using Owned = std::unique_ptr<Native, Dispose<Destroy>>;
using OwnedEvent = Owned<NativeEvent, &Driver::destroy_event>;

Result<OwnedEvent> create_event(Context &context, bool is_timed = false);

} // namespace libtarget::gpu

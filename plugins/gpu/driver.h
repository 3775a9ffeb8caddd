/// What the GPU plugin needs from a vendor's driver. Each function is one driver call, or the few
/// that stand for it, and keeps no state of its own.
#pragma once

#include "support/bytes.h"
#include "support/status.h"

#include <libtarget/plugin.h>

#include <optional>
#include <vector>

namespace libtarget::gpu {

/// A driver's answer, and the call that gave it.
struct [[nodiscard]] CallResult {
  int code = 0;
  const char *call = "";

  bool ok() const { return code == 0; }
};

/// Returns from the caller if `expression`, a CallResult, is a failure.
#define TGT_TRY_CALL(expression)                                                                   \
  do {                                                                                             \
    if (const ::libtarget::gpu::CallResult result_ = (expression); !result_.ok())                  \
      return result_;                                                                              \
  } while (false)

/// The failures that the plugin tells apart.
enum class ErrorKind : uint8_t {
  kOther,
  kInvalidValue,
  kOutOfMemory,
  kBadImage,
  kNotFound,
  kNotReady,
  kUnsupported,
  kWrongContext, ///< Perhaps other code has changed this thread's current device.
  kFault,        ///< A kernel has crashed, and the device answers every call with this.
  kShutDown,
};

struct NativeDevice {
  int ordinal = 0;
  void *context = nullptr;
};
class VirtualMemory;
struct NativeModule;
struct NativeFunction;
struct NativeStream;
struct NativeEvent;
struct NativeGraph;
struct NativeNode;
struct NativeExecutable; ///< A graph that has been instantiated.

struct DeviceDescription {
  tgt_device_properties properties{sizeof(tgt_device_properties), TGT_DEVICE_IS_GPU};
  uint64_t max_axis_items = UINT64_MAX; ///< The limit on groups times group size, along one axis.
  size_t max_pitch = 0;
  int driver_version = 0;
  uint64_t clock_hertz = 0; ///< Of the counter that kernels tell the time by; 0 if it is not known.
  uint32_t max_unit_items = 0; ///< That one compute unit can hold.
  size_t max_graph_nodes = 0;  ///< 0 if the driver has no graphs that we can use.
  bool has_node_priorities = false;
};

struct FunctionLimits {
  int group_items = 0;
  int static_shared_bytes = 0;
  int dynamic_shared_bytes = 0; ///< What a launch may ask for before the limit must be raised.
};

/// For each work-item.
struct FunctionUsage {
  int registers = 0;
  int local_bytes = 0;
};

/// One of the two is null.
struct LaunchArguments {
  void **pointers;
  const tgt_arg *packed;
};

/// Where a new node goes.
struct NodePlace {
  NativeGraph *graph;
  std::span<NativeNode *const> dependencies;
  NativeDevice device;
};

/// The driver copies the values that `arguments` point at.
struct NodeLaunch {
  NativeFunction *function;
  const tgt_grid &grid;
  void **arguments;
};

/// The names that an image's constructors, or its destructors, are found by.
struct StartupSymbols {
  const char *kernel;
  /// Null if the kernel finds the functions by itself.
  const char *entry_prefix;
  const char *array_begin;
  const char *array_end;
};

/// What a driver that checks accesses exports, to learn of the blocks within its allocations.
using DescribeBlock = void(const void *address, size_t bytes, bool is_in_use);
constexpr const char *kDescribeBlock = "tgt_checker_describe_block";

class CallGate;

class Driver {
public:
  struct Traits {
    tgt_native_api api;
    /// Null if a call during or after its exit handlers is an error, and no crash.
    CallGate *gate;
    /// Whether each `set_launch` takes device memory that only `destroy_executable` gives back.
    bool updates_strand_memory;
    /// Whether a device's first stream makes it run a compiler, which calls `srand` and `rand`.
    bool first_stream_reseeds;
    const StartupSymbols *constructors;
    const StartupSymbols *destructors;
    DescribeBlock *describe_block; ///< Null in the vendors' drivers.
  };

  virtual ~Driver() = default;

  virtual Traits traits() const = 0;
  virtual ErrorKind classify(int code) const = 0;
  virtual std::string explain(int code) const = 0;

  virtual CallResult start(int &device_count) const = 0;
  virtual CallResult describe(int index, DeviceDescription &description) const = 0;
  /// The device's primary context, which the vendor's own libraries use too.
  virtual CallResult retain(int index, NativeDevice &device) const = 0;
  virtual CallResult release(NativeDevice device) const = 0;
  virtual CallResult make_current(NativeDevice device) const = 0;

  // All that follows acts on the calling thread's current device.

  /// Succeeds too where the hardware has no direct path.
  virtual CallResult reach_peer(NativeDevice device, NativeDevice peer) const = 0;

  /// `image` is aligned, is followed by a zero, and outlives the module. It may be edited.
  virtual CallResult load_module(std::span<std::byte> image, NativeModule *&module,
                                 std::string &log) const = 0;
  /// Asks for a stack of at least `bytes` for each thread, and sets `bytes` to what there is.
  virtual CallResult raise_stack_limit(size_t &bytes) const = 0;
  /// For `malloc` in kernels, if the driver has a heap for that.
  virtual CallResult raise_heap_limit(size_t /*bytes*/) const { return {}; }
  virtual CallResult unload_module(NativeModule *module) const = 0;
  virtual CallResult find_function(NativeModule *module, const char *name,
                                   NativeFunction *&function) const = 0;
  virtual CallResult find_global(NativeModule *module, const char *name, tgt_arg &global) const = 0;
  virtual CallResult read_limits(NativeFunction *function, FunctionLimits &limits) const = 0;
  /// Leaves `sizes` empty if the driver cannot tell.
  virtual CallResult read_parameters(NativeFunction *function,
                                     std::optional<std::vector<size_t>> &sizes) const = 0;
  virtual CallResult raise_shared_limit(NativeFunction *function, int bytes) const = 0;
  virtual CallResult read_usage(NativeFunction *function, FunctionUsage &usage) const = 0;
  /// How many such groups one compute unit runs at once.
  virtual CallResult count_resident_groups(NativeFunction *function, int group_items,
                                           size_t shared_bytes, int &groups) const = 0;

  virtual CallResult allocate(tgt_memory_kind kind, size_t bytes, void *&address) const = 0;
  virtual CallResult free(tgt_memory_kind kind, void *address) const = 0;
  /// Null if the driver cannot put memory at an address of our choice. May call the loader.
  virtual const VirtualMemory *virtual_memory(const DeviceDescription &device) const = 0;
  virtual CallResult probe_address(const void *address, bool &is_allocated) const = 0;
  /// For all devices. No part of the range may be pinned already.
  virtual CallResult register_host(void *address, size_t bytes) const = 0;
  virtual CallResult unregister_host(void *address) const = 0;
  /// Of pinned memory. It may differ from the host's for memory that was registered.
  virtual CallResult find_device_address(void *address, void *&device_address) const = 0;

  /// The stream is independent of the driver's default stream.
  virtual CallResult create_stream(tgt_stream_kind kind, NativeStream *&stream) const = 0;
  virtual CallResult destroy_stream(NativeStream *stream) const = 0;
  virtual CallResult wait_stream(NativeStream *stream) const = 0;

  virtual CallResult create_event(NativeEvent *&event, bool is_timed) const = 0;
  virtual CallResult measure(NativeEvent *from, NativeEvent *to, float &milliseconds) const = 0;
  virtual CallResult destroy_event(NativeEvent *event) const = 0;
  virtual CallResult wait_event(NativeEvent *event) const = 0;
  virtual CallResult query_event(NativeEvent *event) const = 0;

  virtual CallResult record(NativeStream *stream, NativeEvent *event) const = 0;
  virtual CallResult await(NativeStream *stream, NativeEvent *event) const = 0;
  virtual CallResult launch(NativeStream *stream, NativeFunction *function, const tgt_grid &grid,
                            LaunchArguments arguments) const = 0;
  virtual CallResult copy(NativeStream *stream, tgt_copy_direction direction, void *to,
                          const void *from, size_t bytes) const = 0;
  virtual CallResult copy_rows(NativeStream *stream, const tgt_row_copy &rows) const = 0;
  virtual CallResult copy_peer(NativeStream *stream, NativeDevice to_device, void *to,
                               NativeDevice from_device, const void *from, size_t bytes) const = 0;
  virtual CallResult fill(NativeStream *stream, void *address, uint8_t value,
                          size_t bytes) const = 0;

  // The rest is only for a device whose `max_graph_nodes` is not 0.

  virtual CallResult create_graph(NativeGraph *&graph) const = 0;
  virtual CallResult destroy_graph(NativeGraph *graph) const = 0;
  virtual CallResult add_launch(const NodePlace &place, const NodeLaunch &launch,
                                NativeNode *&node) const = 0;
  virtual CallResult add_copy(const NodePlace &place, tgt_copy_direction direction, void *to,
                              const void *from, size_t bytes, NativeNode *&node) const = 0;
  virtual CallResult add_fill(const NodePlace &place, void *address, uint8_t value, size_t bytes,
                              NativeNode *&node) const = 0;
  /// Gives a launch a communication stream's priority, on a device that `has_node_priorities`.
  virtual CallResult prioritize(NativeNode *node) const = 0;
  /// Without priorities of their own, all nodes take that of the stream that they are launched on.
  virtual CallResult instantiate(NativeGraph *graph, bool has_priorities,
                                 NativeExecutable *&executable) const = 0;
  virtual CallResult destroy_executable(NativeExecutable *executable) const = 0;
  /// Does not disturb a replay that is in flight.
  virtual CallResult set_launch(NativeExecutable *executable, NativeNode *node,
                                const NodeLaunch &launch) const = 0;
  virtual CallResult launch_graph(NativeStream *stream, NativeExecutable *executable) const = 0;
};

inline Bytes bytes_of(const tgt_image &image) {
  return {static_cast<const std::byte *>(image.bytes), image.byte_count};
}

/// Copies as much of `text` as fits a field of tgt_device_properties.
template <size_t Size> void set_text(char (&field)[Size], std::string_view text) {
  field[text.copy(field, Size - 1)] = '\0';
}

} // namespace libtarget::gpu

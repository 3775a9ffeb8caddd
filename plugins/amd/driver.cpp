// HIP 5, 6 and 7. Only calls whose types are the same in all three are used.
#include "amd/driver.h"

#include "gpu/call_gate.h"
#include "gpu/virtual_memory.h"
#include "image/elf_file.h"
#include "support/log.h"
#include "support/settings.h"

#include <hip/hip_runtime_api.h>

#include <array>

// From HIP 6 these names stand for a new struct and its function. The library still exports the
// old function, which fills the old struct.
#ifdef hipGetDeviceProperties
#include <hip/hip_deprecated.h>
using LegacyProperties = hipDeviceProp_tR0000;
#else
using LegacyProperties = hipDeviceProp_t;
#endif

namespace libtarget::amd {
namespace {

using namespace gpu;

constinit CallGate gate;

/// From HIP 7, a failure stays as its thread's last error until somebody asks for that. Ours are
/// handled or reported here, and must not reach the program's own `hipGetLastError`.
template <typename Function> class Entry : public gpu::Entry<Function> {
public:
  Entry(Library &library, const char *symbol)
      : gpu::Entry<Function>(library, symbol), take_last_error_(library, "hipGetLastError") {}

  template <typename... Args> CallResult operator()(Args... args) const {
    CallResult reply;
    const bool is_open = gate.pass([&] {
      reply = gpu::Entry<Function>::operator()(args...);
      if (!reply.ok() && reply.code != hipErrorNotReady) [[unlikely]]
        static_cast<void>(take_last_error_());
    });
    return is_open ? reply : CallResult{hipErrorDeinitialized, this->symbol()};
  }

private:
  gpu::Entry<hipError_t()> take_last_error_;
};

/// The header overloads a few names with templates, so those have their types spelt out.
struct Api {
  Library &library;
  Entry<hipError_t(LegacyProperties *, int)> get_properties{library, "hipGetDeviceProperties"};
  Entry<hipError_t(void **, size_t)> hipMalloc{library, "hipMalloc"};
  Entry<hipError_t(void **, size_t, unsigned)> hipMallocManaged{library, "hipMallocManaged"};
  Entry<hipError_t(void **, size_t, unsigned)> hipHostMalloc{library, "hipHostMalloc"};
  TGT_DRIVER_ENTRY(hipGetErrorName);
  TGT_DRIVER_ENTRY(hipInit);
  TGT_DRIVER_ENTRY(hipRuntimeGetVersion);
  TGT_DRIVER_ENTRY(hipGetDeviceCount);
  TGT_DRIVER_ENTRY(hipDeviceGetPCIBusId);
  TGT_DRIVER_ENTRY(hipDevicePrimaryCtxRetain);
  TGT_DRIVER_ENTRY(hipDevicePrimaryCtxRelease);
  TGT_DRIVER_ENTRY(hipSetDevice);
  TGT_DRIVER_ENTRY(hipDeviceCanAccessPeer);
  TGT_DRIVER_ENTRY(hipDeviceEnablePeerAccess);
  TGT_DRIVER_ENTRY(hipDeviceGetStreamPriorityRange);
  TGT_DRIVER_ENTRY(hipModuleLoadData);
  TGT_DRIVER_ENTRY(hipModuleUnload);
  TGT_DRIVER_ENTRY(hipModuleGetFunction);
  TGT_DRIVER_ENTRY(hipModuleGetGlobal);
  TGT_DRIVER_ENTRY(hipFuncGetAttribute);
  TGT_DRIVER_ENTRY(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  TGT_DRIVER_ENTRY(hipFree);
  TGT_DRIVER_ENTRY(hipHostFree);
  TGT_DRIVER_ENTRY(hipHostRegister);
  TGT_DRIVER_ENTRY(hipHostUnregister);
  TGT_DRIVER_ENTRY(hipHostGetDevicePointer);
  TGT_DRIVER_ENTRY(hipPointerGetAttributes);
  TGT_DRIVER_ENTRY(hipStreamCreateWithPriority);
  TGT_DRIVER_ENTRY(hipStreamDestroy);
  TGT_DRIVER_ENTRY(hipStreamSynchronize);
  TGT_DRIVER_ENTRY(hipStreamWaitEvent);
  TGT_DRIVER_ENTRY(hipEventCreateWithFlags);
  TGT_DRIVER_ENTRY(hipEventDestroy);
  TGT_DRIVER_ENTRY(hipEventRecord);
  TGT_DRIVER_ENTRY(hipEventSynchronize);
  TGT_DRIVER_ENTRY(hipEventQuery);
  TGT_DRIVER_ENTRY(hipEventElapsedTime);
  TGT_DRIVER_ENTRY(hipModuleLaunchKernel);
  TGT_DRIVER_ENTRY(hipMemcpyAsync);
  TGT_DRIVER_ENTRY(hipMemcpy2DAsync);
  TGT_DRIVER_ENTRY(hipMemcpyPeerAsync);
  TGT_DRIVER_ENTRY(hipMemsetAsync);
  Entry<hipError_t(int *, int, int)> get_attribute{library, "hipDeviceGetAttribute"};
  Entry<hipError_t(size_t *, int)> get_limit{library, "hipDeviceGetLimit"};
  /// HIP 5.2 has no limit for the stack, in its header or its library.
  using SetLimit = Entry<hipError_t(int, size_t)>;
  std::optional<SetLimit> set_limit = library.entry_if_present<SetLimit>("hipDeviceSetLimit");
  DescribeBlock *describe_block = as<DescribeBlock *>(library.find_optional(kDescribeBlock));
};

struct GraphApi {
  Library &library;
  TGT_DRIVER_ENTRY(hipGraphCreate);
  TGT_DRIVER_ENTRY(hipGraphDestroy);
  TGT_DRIVER_ENTRY(hipGraphAddKernelNode);
  TGT_DRIVER_ENTRY(hipGraphAddMemcpyNode1D);
  TGT_DRIVER_ENTRY(hipGraphAddMemsetNode);
  TGT_DRIVER_ENTRY(hipGraphInstantiate);
  TGT_DRIVER_ENTRY(hipGraphExecDestroy);
  TGT_DRIVER_ENTRY(hipGraphExecKernelNodeSetParams);
  TGT_DRIVER_ENTRY(hipGraphLaunch);
};

constexpr VirtualMemory::Names kVirtualMemoryCalls = {
    "hipMemAddressReserve", "hipMemAddressFree", "hipMemCreate", "hipMemRelease", "hipMemMap",
    "hipMemUnmap",          "hipMemSetAccess"};
/// HIP 5 has these calls too, but its structs have their fields in another order.
constexpr int kFirstWithVirtualMemory = 60'000'000;

/// HIP 6.4. 6.2 and 6.3 remember the stream of a replay, and read it after it has been destroyed.
/// Earlier versions make each node into a plain launch at every replay, and so gain nothing.
constexpr int kFirstWithSoundGraphs = 60'400'000;
/// HIP walks a graph by recursion, with a frame of the caller's stack for each node of a chain.
constexpr size_t kMostNodes = 4096;
/// Earlier versions accept a larger limit and report it back, but cut it at each launch.
constexpr int kFirstWithLargeStacks = 70'000'000;
constexpr size_t kLargestEarlierStack = 16 << 10;

constexpr StartupSymbols kConstructors = {"amdgcn.device.init"};
constexpr StartupSymbols kDestructors = {"amdgcn.device.fini"};

/// HIP would run the kernels that the metadata marks `init` as it loads the image, before its
/// variables are set, and those marked `fini` only if it is unloaded. Any other word is ordinary.
void unmark_startup_kernels(std::span<std::byte> image) {
  Result<ElfFile> file = ElfFile::parse(image);
  const Bytes notes = file.ok() ? file->section(".note").value_or(Bytes()) : Bytes();
  // In MessagePack, a short string follows 0xa0 plus its length.
  for (const std::string_view mark : {"\245.kind\244init", "\245.kind\244fini"}) {
    if (const size_t at = as_text(notes).find(mark); at != std::string_view::npos)
      image[notes.data() - image.data() + at + mark.size() - 1] = std::byte{'_'};
  }
}

hipMemcpyKind kind_of(uint32_t direction) {
  return direction == TGT_COPY_TO_DEVICE ? hipMemcpyHostToDevice
         : direction == TGT_COPY_TO_HOST ? hipMemcpyDeviceToHost
                                         : hipMemcpyDeviceToDevice;
}

tgt_dim3 to_dim3(const int (&extents)[3]) {
  return {static_cast<uint32_t>(extents[0]), static_cast<uint32_t>(extents[1]),
          static_cast<uint32_t>(extents[2])};
}

hipKernelNodeParams to_parameters(const NodeLaunch &launch) {
  const tgt_grid &grid = launch.grid;
  // HIP takes a `func` that is not the host stub of a registered kernel for a hipFunction_t.
  return {.blockDim = {grid.group_size.x, grid.group_size.y, grid.group_size.z},
          .func = launch.function,
          .gridDim = {grid.groups.x, grid.groups.y, grid.groups.z},
          .kernelParams = launch.arguments,
          .sharedMemBytes = grid.shared_bytes};
}

class Hip final : public Driver {
public:
  explicit Hip(Library &library)
      : api_{library}, graphs_(library.entries_if_present<GraphApi>()),
        virtual_memory_(library, kVirtualMemoryCalls) {}

  Traits traits() const override {
    return {.api = TGT_NATIVE_HIP,
            .gate = &gate,
            .updates_strand_memory = true,
            .first_stream_reseeds = true,
            .constructors = &kConstructors,
            .destructors = &kDestructors,
            .describe_block = api_.describe_block};
  }

  ErrorKind classify(int code) const override {
    switch (code) {
    case hipErrorInvalidValue:
      return ErrorKind::kInvalidValue;
    case hipErrorOutOfMemory:
      return ErrorKind::kOutOfMemory;
    case hipErrorInvalidImage:
    case hipErrorNoBinaryForGpu:
    case hipErrorInvalidKernelFile:
    case hipErrorSharedObjectInitFailed:
      return ErrorKind::kBadImage;
    case hipErrorNotFound:
    case hipErrorSharedObjectSymbolNotFound:
      return ErrorKind::kNotFound;
    case hipErrorNotReady:
      return ErrorKind::kNotReady;
    case hipErrorNotSupported:
      return ErrorKind::kUnsupported;
    case hipErrorInvalidDevice:
    case hipErrorInvalidContext:
    case hipErrorInvalidHandle:
    case hipErrorContextIsDestroyed:
      return ErrorKind::kWrongContext;
    case hipErrorIllegalAddress:
    case hipErrorLaunchTimeOut:
    case hipErrorAssert:
    case hipErrorLaunchFailure:
      return ErrorKind::kFault;
    case hipErrorDeinitialized:
      return ErrorKind::kShutDown;
    default:
      return ErrorKind::kOther;
    }
  }

  std::string explain(int code) const override {
    const char *name = api_.hipGetErrorName.get()(static_cast<hipError_t>(code));
    return name ? name : fmt::format("error {}", code);
  }

  CallResult start(int &device_count) const override {
    // Without a GPU, hipInit speaks of an invalid device, and hipGetDeviceCount tells the cause.
    const CallResult started = api_.hipInit(0);
    if (!started.ok() && started.code != hipErrorInvalidDevice)
      return started;
    return api_.hipGetDeviceCount(&device_count);
  }

  CallResult describe(int index, DeviceDescription &description) const override {
    tgt_device_properties &properties = description.properties;
    LegacyProperties found{};
    TGT_TRY_CALL(api_.hipRuntimeGetVersion(&description.driver_version));
    TGT_TRY_CALL(api_.get_properties(&found, index));
    TGT_TRY_CALL(api_.hipDeviceGetPCIBusId(properties.uid, int{sizeof properties.uid - 1}, index));
    set_text(properties.name, found.name);
    set_text(properties.architecture, found.gcnArchName);
    if (found.pageableMemoryAccess != 0)
      properties.flags |= TGT_DEVICE_REACHES_HOST_MEMORY;
    properties.memory_bytes = found.totalGlobalMem;
    properties.compute_units = found.multiProcessorCount;
    properties.warp_size = found.warpSize;
    properties.max_groups = to_dim3(found.maxGridSize);
    properties.max_group_size = to_dim3(found.maxThreadsDim);
    properties.max_group_items = found.maxThreadsPerBlock;
    properties.max_shared_bytes = static_cast<uint32_t>(found.sharedMemPerBlock);
    // A dispatch packet counts work-items, not groups, in 32 bits.
    description.max_axis_items = UINT32_MAX;
    description.max_pitch = std::min<size_t>(found.memPitch, INT32_MAX);
    description.max_unit_items = found.maxThreadsPerMultiProcessor;
    if (graphs_ && description.driver_version >= kFirstWithSoundGraphs)
      description.max_graph_nodes = kMostNodes;
    return read_clock_rate(index, description);
  }

  CallResult retain(int index, NativeDevice &device) const override {
    device.ordinal = index;
    return api_.hipDevicePrimaryCtxRetain(as<hipCtx_t *>(&device.context), index);
  }
  CallResult release(NativeDevice device) const override {
    return api_.hipDevicePrimaryCtxRelease(device.ordinal);
  }
  CallResult make_current(NativeDevice device) const override {
    return api_.hipSetDevice(device.ordinal);
  }

  CallResult reach_peer(NativeDevice device, NativeDevice peer) const override {
    int has_path = 0;
    TGT_TRY_CALL(api_.hipDeviceCanAccessPeer(&has_path, device.ordinal, peer.ordinal));
    const CallResult reply =
        has_path != 0 ? api_.hipDeviceEnablePeerAccess(peer.ordinal, 0) : CallResult();
    return reply.code == hipErrorPeerAccessAlreadyEnabled ? CallResult() : reply;
  }

  /// HIP keeps no log. What most often goes wrong is a code object that is newer than it.
  CallResult load_module(std::span<std::byte> image, NativeModule *&module,
                         std::string &log) const override {
    constexpr int kFirstVersion = 2;
    if (settings().gpu_stack_bytes != 0)
      apply_stack_setting();
    unmark_startup_kernels(image);
    const CallResult reply = api_.hipModuleLoadData(as<hipModule_t *>(&module), image.data());
    if (const auto header = elf_header(image);
        header && classify(reply.code) == ErrorKind::kBadImage)
      log = fmt::format("The code object has version {}; an older HIP may need a lower one.",
                        header->e_ident[EI_ABIVERSION] + kFirstVersion);
    return reply;
  }
  CallResult raise_stack_limit(size_t &bytes) const override {
    constexpr int kStackSize = 0; // hipLimitStackSize
    const size_t wanted = std::exchange(bytes, 0);
    if (!api_.set_limit)
      return {};
    TGT_TRY_CALL(api_.get_limit(&bytes, kStackSize));
    if (bytes < wanted)
      TGT_TRY_CALL((*api_.set_limit)(kStackSize, wanted));
    bytes = std::max(bytes, wanted);
    int version = 0;
    TGT_TRY_CALL(api_.hipRuntimeGetVersion(&version));
    if (version < kFirstWithLargeStacks)
      bytes = std::min(bytes, kLargestEarlierStack);
    return {};
  }
  CallResult unload_module(NativeModule *module) const override {
    return api_.hipModuleUnload(as<hipModule_t>(module));
  }
  CallResult find_function(NativeModule *module, const char *name,
                           NativeFunction *&function) const override {
    return api_.hipModuleGetFunction(as<hipFunction_t *>(&function), as<hipModule_t>(module), name);
  }
  CallResult find_global(NativeModule *module, const char *name, tgt_arg &global) const override {
    return api_.hipModuleGetGlobal(&global.data, &global.size, as<hipModule_t>(module), name);
  }

  /// A kernel may use all of the device's shared memory without asking.
  CallResult read_limits(NativeFunction *function, FunctionLimits &limits) const override {
    limits.dynamic_shared_bytes = INT32_MAX;
    TGT_TRY_CALL(read(function, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, limits.group_items));
    return read(function, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, limits.static_shared_bytes);
  }
  CallResult read_parameters(NativeFunction *,
                             std::optional<std::vector<size_t>> &) const override {
    return {};
  }
  CallResult raise_shared_limit(NativeFunction *, int) const override { return {}; }
  CallResult read_usage(NativeFunction *function, FunctionUsage &usage) const override {
    TGT_TRY_CALL(read(function, HIP_FUNC_ATTRIBUTE_NUM_REGS, usage.registers));
    return read(function, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, usage.local_bytes);
  }
  CallResult count_resident_groups(NativeFunction *function, int group_items, size_t shared_bytes,
                                   int &groups) const override {
    return api_.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        &groups, as<hipFunction_t>(function), group_items, shared_bytes);
  }

  CallResult allocate(tgt_memory_kind kind, size_t bytes, void *&address) const override {
    if (kind == TGT_MEMORY_PINNED)
      return api_.hipHostMalloc(
          &address, bytes, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
    return kind == TGT_MEMORY_DEVICE ? api_.hipMalloc(&address, bytes)
                                     : api_.hipMallocManaged(&address, bytes, hipMemAttachGlobal);
  }
  CallResult free(tgt_memory_kind kind, void *address) const override {
    return kind == TGT_MEMORY_PINNED ? api_.hipHostFree(address) : api_.hipFree(address);
  }

  const VirtualMemory *virtual_memory(const DeviceDescription &device) const override {
    return device.driver_version >= kFirstWithVirtualMemory && virtual_memory_.is_present()
               ? &virtual_memory_
               : nullptr;
  }

  /// For an address that it does not know, HIP 5 fails and later versions give empty attributes.
  CallResult probe_address(const void *address, bool &is_allocated) const override {
    hipPointerAttribute_t attributes{};
    const CallResult reply = api_.hipPointerGetAttributes(&attributes, address);
    is_allocated = reply.ok() && attributes.devicePointer != nullptr;
    return reply.code == hipErrorInvalidValue ? CallResult() : reply;
  }

  CallResult register_host(void *address, size_t bytes) const override {
    return api_.hipHostRegister(address, bytes, hipHostRegisterPortable | hipHostRegisterMapped);
  }
  CallResult unregister_host(void *address) const override {
    return api_.hipHostUnregister(address);
  }
  CallResult find_device_address(void *address, void *&device_address) const override {
    return api_.hipHostGetDevicePointer(&device_address, address, 0);
  }

  CallResult create_stream(tgt_stream_kind kind, NativeStream *&stream) const override {
    int least = 0;
    int priority = 0;
    if (kind == TGT_STREAM_COMMUNICATION)
      TGT_TRY_CALL(api_.hipDeviceGetStreamPriorityRange(&least, &priority));
    return api_.hipStreamCreateWithPriority(as<hipStream_t *>(&stream), hipStreamNonBlocking,
                                            priority);
  }
  CallResult destroy_stream(NativeStream *stream) const override {
    return api_.hipStreamDestroy(as<hipStream_t>(stream));
  }
  CallResult wait_stream(NativeStream *stream) const override {
    return api_.hipStreamSynchronize(as<hipStream_t>(stream));
  }

  CallResult create_event(NativeEvent *&event, bool is_timed) const override {
    return api_.hipEventCreateWithFlags(as<hipEvent_t *>(&event),
                                        is_timed ? hipEventDefault : hipEventDisableTiming);
  }
  CallResult measure(NativeEvent *from, NativeEvent *to, float &milliseconds) const override {
    return api_.hipEventElapsedTime(&milliseconds, as<hipEvent_t>(from), as<hipEvent_t>(to));
  }
  CallResult destroy_event(NativeEvent *event) const override {
    return api_.hipEventDestroy(as<hipEvent_t>(event));
  }
  CallResult wait_event(NativeEvent *event) const override {
    return api_.hipEventSynchronize(as<hipEvent_t>(event));
  }
  CallResult query_event(NativeEvent *event) const override {
    return api_.hipEventQuery(as<hipEvent_t>(event));
  }
  CallResult record(NativeStream *stream, NativeEvent *event) const override {
    return api_.hipEventRecord(as<hipEvent_t>(event), as<hipStream_t>(stream));
  }
  CallResult await(NativeStream *stream, NativeEvent *event) const override {
    return api_.hipStreamWaitEvent(as<hipStream_t>(stream), as<hipEvent_t>(event), 0);
  }

  CallResult launch(NativeStream *stream, NativeFunction *function, const tgt_grid &grid,
                    LaunchArguments arguments) const override {
    tgt_arg packed = arguments.packed ? *arguments.packed : tgt_arg();
    std::array<void *, 5> extra = {HIP_LAUNCH_PARAM_BUFFER_POINTER, packed.data,
                                   HIP_LAUNCH_PARAM_BUFFER_SIZE, &packed.size,
                                   HIP_LAUNCH_PARAM_END};
    return api_.hipModuleLaunchKernel(
        as<hipFunction_t>(function), grid.groups.x, grid.groups.y, grid.groups.z, grid.group_size.x,
        grid.group_size.y, grid.group_size.z, grid.shared_bytes, as<hipStream_t>(stream),
        arguments.pointers, packed.size != 0 ? extra.data() : nullptr);
  }

  CallResult copy(NativeStream *stream, tgt_copy_direction direction, void *to, const void *from,
                  size_t bytes) const override {
    return api_.hipMemcpyAsync(to, from, bytes, kind_of(direction), as<hipStream_t>(stream));
  }
  CallResult copy_rows(NativeStream *stream, const tgt_row_copy &rows) const override {
    return api_.hipMemcpy2DAsync(rows.to, rows.to_pitch, rows.from, rows.from_pitch, rows.row_bytes,
                                 rows.row_count, kind_of(rows.direction), as<hipStream_t>(stream));
  }
  CallResult copy_peer(NativeStream *stream, NativeDevice to_device, void *to,
                       NativeDevice from_device, const void *from, size_t bytes) const override {
    return api_.hipMemcpyPeerAsync(to, to_device.ordinal, from, from_device.ordinal, bytes,
                                   as<hipStream_t>(stream));
  }
  CallResult fill(NativeStream *stream, void *address, uint8_t value, size_t bytes) const override {
    return api_.hipMemsetAsync(address, value, bytes, as<hipStream_t>(stream));
  }

  CallResult create_graph(NativeGraph *&graph) const override {
    return graphs_->hipGraphCreate(as<hipGraph_t *>(&graph), 0);
  }
  CallResult destroy_graph(NativeGraph *graph) const override {
    return graphs_->hipGraphDestroy(as<hipGraph_t>(graph));
  }
  CallResult add_launch(const NodePlace &place, const NodeLaunch &launch,
                        NativeNode *&node) const override {
    const hipKernelNodeParams parameters = to_parameters(launch);
    return add_node(graphs_->hipGraphAddKernelNode, place, node, &parameters);
  }
  /// Only with the default kind can a node copy between two pageable buffers, as XNACK allows.
  CallResult add_copy(const NodePlace &place, tgt_copy_direction, void *to, const void *from,
                      size_t bytes, NativeNode *&node) const override {
    return add_node(graphs_->hipGraphAddMemcpyNode1D, place, node, to, from, bytes,
                    hipMemcpyDefault);
  }
  CallResult add_fill(const NodePlace &place, void *address, uint8_t value, size_t bytes,
                      NativeNode *&node) const override {
    const hipMemsetParams parameters = {
        .dst = address, .elementSize = 1, .height = 1, .value = value, .width = bytes};
    return add_node(graphs_->hipGraphAddMemsetNode, place, node, &parameters);
  }
  /// HIP stores a node's priority, and makes no use of it.
  CallResult prioritize(NativeNode *) const override { return {}; }
  CallResult instantiate(NativeGraph *graph, bool, NativeExecutable *&executable) const override {
    return graphs_->hipGraphInstantiate(as<hipGraphExec_t *>(&executable), as<hipGraph_t>(graph),
                                        nullptr, nullptr, size_t{0});
  }
  CallResult destroy_executable(NativeExecutable *executable) const override {
    return graphs_->hipGraphExecDestroy(as<hipGraphExec_t>(executable));
  }
  CallResult set_launch(NativeExecutable *executable, NativeNode *node,
                        const NodeLaunch &launch) const override {
    const hipKernelNodeParams parameters = to_parameters(launch);
    return graphs_->hipGraphExecKernelNodeSetParams(as<hipGraphExec_t>(executable),
                                                    as<hipGraphNode_t>(node), &parameters);
  }
  CallResult launch_graph(NativeStream *stream, NativeExecutable *executable) const override {
    return graphs_->hipGraphLaunch(as<hipGraphExec_t>(executable), as<hipStream_t>(stream));
  }

private:
  template <typename Add, typename... Args>
  static CallResult add_node(const Add &add, const NodePlace &place, NativeNode *&node,
                             Args... args) {
    return add(as<hipGraphNode_t *>(&node), as<hipGraph_t>(place.graph),
               as<const hipGraphNode_t *>(place.dependencies.data()), place.dependencies.size(),
               args...);
  }

  CallResult read(NativeFunction *function, hipFunction_attribute attribute, int &value) const {
    return api_.hipFuncGetAttribute(&value, attribute, as<hipFunction_t>(function));
  }

  void apply_stack_setting() const {
    size_t bytes = settings().gpu_stack_bytes;
    if (!api_.set_limit)
      warn_once("LIBOMPTARGET_STACK_SIZE is ignored on AMD: this HIP lacks hipDeviceSetLimit");
    else if (const CallResult reply = raise_stack_limit(bytes); !reply.ok())
      warn_once(fmt::format("LIBOMPTARGET_STACK_SIZE is ignored on AMD: {} failed: {}", reply.call,
                            explain(reply.code)));
    else if (bytes < settings().gpu_stack_bytes)
      warn_once("LIBOMPTARGET_STACK_SIZE is cut to 16 KiB on AMD: more needs HIP 7");
  }

  /// HIP 5 cannot be asked, or numbers its attributes otherwise.
  CallResult read_clock_rate(int index, DeviceDescription &description) const {
    constexpr int kHip6 = 60'000'000;
    constexpr int kWallClockRate = 10017; // hipDeviceAttributeWallClockRate
    int kilohertz = 0;
    if (description.driver_version >= kHip6)
      TGT_TRY_CALL(api_.get_attribute(&kilohertz, kWallClockRate, index));
    description.clock_hertz = uint64_t{1000} * kilohertz;
    return {};
  }

  const Api api_;
  const std::unique_ptr<const GraphApi> graphs_;
  const VirtualMemory virtual_memory_;
};

} // namespace

Result<Library> open_library() {
  return Library::open(
      {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so"});
}

std::unique_ptr<Driver> bind_driver(Library &library) { return std::make_unique<Hip>(library); }

} // namespace libtarget::amd

// The CUDA driver API, from version 11.4.
#include "cuda/driver.h"

#include "gpu/virtual_memory.h"
#include "support/settings.h"

#include <cuda.h>

#include <array>

// Its second version came with CUDA 12.8, and does nothing more that we need.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *, CUevent, CUevent); // NOLINT(readability-*)

namespace libtarget::cuda {
namespace {

using namespace gpu;

/// The first versions of the calls that take a kernel node are in every driver, and do all we need.
struct GraphApi {
  Library &library;
  TGT_DRIVER_ENTRY(cuGraphCreate);
  TGT_DRIVER_ENTRY(cuGraphDestroy);
  TGT_DRIVER_ENTRY(cuGraphAddMemcpyNode);
  TGT_DRIVER_ENTRY(cuGraphAddMemsetNode);
  TGT_DRIVER_ENTRY(cuGraphInstantiateWithFlags);
  TGT_DRIVER_ENTRY(cuGraphExecDestroy);
  TGT_DRIVER_ENTRY(cuGraphLaunch);
  Entry<CUresult(CUgraphNode *, CUgraph, const CUgraphNode *, size_t,
                 const CUDA_KERNEL_NODE_PARAMS_v1 *)>
      add_kernel{library, "cuGraphAddKernelNode"};
  Entry<CUresult(CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS_v1 *)> set_kernel{
      library, "cuGraphExecKernelNodeSetParams"};
  Entry<CUresult(CUgraphNode, int, const void *)> set_attribute{library,
                                                                "cuGraphKernelNodeSetAttribute"};
};

constexpr VirtualMemory::Names kVirtualMemoryCalls = {
    "cuMemAddressReserve", "cuMemAddressFree", "cuMemCreate", "cuMemRelease", "cuMemMap",
    "cuMemUnmap",          "cuMemSetAccess"};
static_assert(sizeof(VirtualMemory::Properties) == sizeof(CUmemAllocationProp) &&
              offsetof(VirtualMemory::Properties, location) ==
                  offsetof(CUmemAllocationProp, location) &&
              sizeof(VirtualMemory::Access) == sizeof(CUmemAccessDesc));

// These came with CUDA 11.7, so an older header has no names for them.
constexpr int kFirstWithNodePriorities = 11070;
constexpr int kNodePriority = 8;                   // CU_KERNEL_NODE_ATTRIBUTE_PRIORITY
constexpr unsigned long long kUseNodePriority = 8; // CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY

// And these with 12.8.
constexpr int kContained = 226;        // CUDA_ERROR_CONTAINED
constexpr int kTensorMemoryLeak = 721; // CUDA_ERROR_TENSOR_MEMORY_LEAK

/// The names are spelt with their versions, so that a newer header changes none of them.
struct Api {
  Library &library;
  TGT_DRIVER_ENTRY(cuGetErrorName);
  TGT_DRIVER_ENTRY(cuGetErrorString);
  TGT_DRIVER_ENTRY(cuInit);
  TGT_DRIVER_ENTRY(cuDriverGetVersion);
  TGT_DRIVER_ENTRY(cuDeviceGetCount);
  TGT_DRIVER_ENTRY(cuDeviceGet);
  TGT_DRIVER_ENTRY(cuDeviceGetName);
  TGT_DRIVER_ENTRY(cuDeviceGetUuid_v2);
  TGT_DRIVER_ENTRY(cuDeviceTotalMem_v2);
  TGT_DRIVER_ENTRY(cuDeviceGetAttribute);
  TGT_DRIVER_ENTRY(cuDeviceCanAccessPeer);
  TGT_DRIVER_ENTRY(cuDevicePrimaryCtxRetain);
  TGT_DRIVER_ENTRY(cuDevicePrimaryCtxRelease_v2);
  TGT_DRIVER_ENTRY(cuCtxSetCurrent);
  TGT_DRIVER_ENTRY(cuCtxGetLimit);
  TGT_DRIVER_ENTRY(cuCtxSetLimit);
  TGT_DRIVER_ENTRY(cuCtxEnablePeerAccess);
  TGT_DRIVER_ENTRY(cuCtxGetStreamPriorityRange);
  TGT_DRIVER_ENTRY(cuModuleLoadDataEx);
  TGT_DRIVER_ENTRY(cuModuleUnload);
  TGT_DRIVER_ENTRY(cuModuleGetFunction);
  TGT_DRIVER_ENTRY(cuModuleGetGlobal_v2);
  TGT_DRIVER_ENTRY(cuFuncGetAttribute);
  TGT_DRIVER_ENTRY(cuFuncSetAttribute);
  TGT_DRIVER_ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  TGT_DRIVER_ENTRY(cuMemAlloc_v2);
  TGT_DRIVER_ENTRY(cuMemAllocManaged);
  TGT_DRIVER_ENTRY(cuMemHostAlloc);
  TGT_DRIVER_ENTRY(cuMemFree_v2);
  TGT_DRIVER_ENTRY(cuMemFreeHost);
  TGT_DRIVER_ENTRY(cuMemHostRegister_v2);
  TGT_DRIVER_ENTRY(cuMemHostUnregister);
  TGT_DRIVER_ENTRY(cuMemHostGetDevicePointer_v2);
  TGT_DRIVER_ENTRY(cuPointerGetAttribute);
  TGT_DRIVER_ENTRY(cuStreamCreateWithPriority);
  TGT_DRIVER_ENTRY(cuStreamDestroy_v2);
  TGT_DRIVER_ENTRY(cuStreamSynchronize);
  TGT_DRIVER_ENTRY(cuStreamWaitEvent);
  TGT_DRIVER_ENTRY(cuEventCreate);
  TGT_DRIVER_ENTRY(cuEventDestroy_v2);
  TGT_DRIVER_ENTRY(cuEventRecord);
  TGT_DRIVER_ENTRY(cuEventSynchronize);
  TGT_DRIVER_ENTRY(cuEventQuery);
  TGT_DRIVER_ENTRY(cuEventElapsedTime);
  TGT_DRIVER_ENTRY(cuLaunchKernel);
  TGT_DRIVER_ENTRY(cuMemcpyHtoDAsync_v2);
  TGT_DRIVER_ENTRY(cuMemcpyDtoHAsync_v2);
  TGT_DRIVER_ENTRY(cuMemcpyDtoDAsync_v2);
  TGT_DRIVER_ENTRY(cuMemcpy2DAsync_v2);
  TGT_DRIVER_ENTRY(cuMemcpyPeerAsync);
  TGT_DRIVER_ENTRY(cuMemsetD8Async);
  /// From CUDA 12.4.
  using GetParameter = Entry<CUresult(CUfunction, size_t, size_t *, size_t *)>;
  std::optional<GetParameter> get_parameter =
      library.entry_if_present<GetParameter>("cuFuncGetParamInfo");
  DescribeBlock *describe_block = as<DescribeBlock *>(library.find_optional(kDescribeBlock));
};

// PTX has no sections, so LLVM's back end leaves it to the loader to gather these arrays.
constexpr StartupSymbols kConstructors = {"nvptx$device$init", "__init_array_object_",
                                          "__init_array_start", "__init_array_end"};
constexpr StartupSymbols kDestructors = {"nvptx$device$fini", "__fini_array_object_",
                                         "__fini_array_start", "__fini_array_end"};

CUdeviceptr on_device(const void *address) { return reinterpret_cast<uintptr_t>(address); }

/// CUDA_MEMCPY2D and CUDA_MEMCPY3D name these fields alike.
template <typename Copy> Copy to_copy(const tgt_row_copy &rows) {
  const auto type = [&](tgt_copy_direction with_host_here) {
    return rows.direction == with_host_here ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  };
  // Of each side's two addresses, the driver reads the one that its type names.
  return {.srcMemoryType = type(TGT_COPY_TO_DEVICE),
          .srcHost = rows.from,
          .srcDevice = on_device(rows.from),
          .srcPitch = rows.from_pitch,
          .dstMemoryType = type(TGT_COPY_TO_HOST),
          .dstHost = rows.to,
          .dstDevice = on_device(rows.to),
          .dstPitch = rows.to_pitch,
          .WidthInBytes = rows.row_bytes,
          .Height = rows.row_count};
}

CUDA_KERNEL_NODE_PARAMS_v1 to_parameters(const NodeLaunch &launch) {
  const tgt_grid &grid = launch.grid;
  return {.func = as<CUfunction>(launch.function),
          .gridDimX = grid.groups.x,
          .gridDimY = grid.groups.y,
          .gridDimZ = grid.groups.z,
          .blockDimX = grid.group_size.x,
          .blockDimY = grid.group_size.y,
          .blockDimZ = grid.group_size.z,
          .sharedMemBytes = grid.shared_bytes,
          .kernelParams = launch.arguments};
}

/// As nvidia-smi prints it.
std::string to_text(const CUuuid &uuid) {
  std::string text = "GPU";
  for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
    const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "",
                        unsigned{static_cast<uint8_t>(uuid.bytes[i])});
  }
  return text;
}

class Cuda final : public Driver {
public:
  explicit Cuda(Library &library)
      : api_{library}, graphs_(library.entries_if_present<GraphApi>()),
        virtual_memory_(library, kVirtualMemoryCalls) {}

  Traits traits() const override {
    return {.api = TGT_NATIVE_CUDA,
            .gate = nullptr,
            .constructors = &kConstructors,
            .destructors = &kDestructors,
            .describe_block = api_.describe_block};
  }

  ErrorKind classify(int code) const override {
    switch (code) {
    case CUDA_ERROR_INVALID_VALUE:
      return ErrorKind::kInvalidValue;
    case CUDA_ERROR_OUT_OF_MEMORY:
      return ErrorKind::kOutOfMemory;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_SHARED_OBJECT_INIT_FAILED:
      return ErrorKind::kBadImage;
    case CUDA_ERROR_NOT_FOUND:
      return ErrorKind::kNotFound;
    case CUDA_ERROR_NOT_READY:
      return ErrorKind::kNotReady;
    case CUDA_ERROR_NOT_SUPPORTED:
      return ErrorKind::kUnsupported;
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
      return ErrorKind::kWrongContext;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case kContained:
    case kTensorMemoryLeak:
      return ErrorKind::kFault;
    case CUDA_ERROR_DEINITIALIZED:
      return ErrorKind::kShutDown;
    default:
      return ErrorKind::kOther;
    }
  }

  std::string explain(int code) const override {
    const char *name = nullptr;
    const char *text = nullptr;
    const auto result = static_cast<CUresult>(code);
    if (!api_.cuGetErrorName(result, &name).ok() || !api_.cuGetErrorString(result, &text).ok())
      return code == CUDA_ERROR_STUB_LIBRARY ? "this libcuda is the toolkit's stub"
                                             : fmt::format("error {}", code);
    return fmt::format("{} ({})", name, text);
  }

  CallResult start(int &device_count) const override {
    TGT_TRY_CALL(api_.cuInit(0));
    return api_.cuDeviceGetCount(&device_count);
  }

  CallResult describe(int index, DeviceDescription &description) const override {
    tgt_device_properties &properties = description.properties;
    CUdevice device = 0;
    CUuuid uuid{};
    size_t memory_bytes = 0;
    TGT_TRY_CALL(api_.cuDriverGetVersion(&description.driver_version));
    TGT_TRY_CALL(api_.cuDeviceGet(&device, index));
    TGT_TRY_CALL(api_.cuDeviceGetName(properties.name, int{sizeof properties.name - 1}, device));
    TGT_TRY_CALL(api_.cuDeviceGetUuid_v2(&uuid, device));
    TGT_TRY_CALL(api_.cuDeviceTotalMem_v2(&memory_bytes, device));
    set_text(properties.uid, to_text(uuid));
    properties.memory_bytes = memory_bytes;
    description.max_graph_nodes = graphs_ ? SIZE_MAX : 0;
    description.has_node_priorities = description.driver_version >= kFirstWithNodePriorities;
    return read_attributes(device, description);
  }

  CallResult retain(int index, NativeDevice &device) const override {
    TGT_TRY_CALL(api_.cuDeviceGet(&device.ordinal, index));
    return api_.cuDevicePrimaryCtxRetain(as<CUcontext *>(&device.context), device.ordinal);
  }
  CallResult release(NativeDevice device) const override {
    return api_.cuDevicePrimaryCtxRelease_v2(device.ordinal);
  }
  CallResult make_current(NativeDevice device) const override {
    return api_.cuCtxSetCurrent(as<CUcontext>(device.context));
  }

  CallResult reach_peer(NativeDevice device, NativeDevice peer) const override {
    int has_path = 0;
    TGT_TRY_CALL(api_.cuDeviceCanAccessPeer(&has_path, device.ordinal, peer.ordinal));
    const CallResult reply =
        has_path != 0 ? api_.cuCtxEnablePeerAccess(as<CUcontext>(peer.context), 0) : CallResult();
    const bool is_harmless = reply.code == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
                             reply.code == CUDA_ERROR_TOO_MANY_PEERS;
    return is_harmless ? CallResult() : reply;
  }

  CallResult load_module(std::span<std::byte> image, NativeModule *&module,
                         std::string &log) const override {
    TGT_TRY_CALL(raise_limit(CU_LIMIT_STACK_SIZE, settings().gpu_stack_bytes));
    constexpr size_t kLogBytes = size_t{16} << 10U;
    log.assign(kLogBytes, '\0');
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void *, 2> values = {log.data(), as<void *>(kLogBytes)};
    const CallResult reply = api_.cuModuleLoadDataEx(as<CUmodule *>(&module), image.data(),
                                                     options.size(), options.data(), values.data());
    log.resize(std::strlen(log.c_str()));
    return reply;
  }
  CallResult raise_stack_limit(size_t &bytes) const override {
    TGT_TRY_CALL(raise_limit(CU_LIMIT_STACK_SIZE, bytes));
    return api_.cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE);
  }
  CallResult raise_heap_limit(size_t bytes) const override {
    return raise_limit(CU_LIMIT_MALLOC_HEAP_SIZE, bytes);
  }
  CallResult unload_module(NativeModule *module) const override {
    return api_.cuModuleUnload(as<CUmodule>(module));
  }
  CallResult find_function(NativeModule *module, const char *name,
                           NativeFunction *&function) const override {
    return api_.cuModuleGetFunction(as<CUfunction *>(&function), as<CUmodule>(module), name);
  }
  CallResult find_global(NativeModule *module, const char *name, tgt_arg &global) const override {
    CUdeviceptr address = 0;
    const CallResult reply =
        api_.cuModuleGetGlobal_v2(&address, &global.size, as<CUmodule>(module), name);
    global.data = as<void *>(address);
    return reply;
  }

  CallResult read_limits(NativeFunction *function, FunctionLimits &limits) const override {
    TGT_TRY_CALL(read(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, limits.group_items));
    TGT_TRY_CALL(read(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, limits.static_shared_bytes));
    return read(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                limits.dynamic_shared_bytes);
  }
  CallResult read_parameters(NativeFunction *function,
                             std::optional<std::vector<size_t>> &sizes) const override {
    if (!api_.get_parameter)
      return {};
    // The driver gives no count, but refuses the first index that is too high.
    sizes.emplace();
    for (size_t offset = 0, size = 0;; sizes->push_back(size)) {
      const CallResult reply =
          (*api_.get_parameter)(as<CUfunction>(function), sizes->size(), &offset, &size);
      if (!reply.ok())
        return reply.code == CUDA_ERROR_INVALID_VALUE ? CallResult() : reply;
    }
  }
  CallResult raise_shared_limit(NativeFunction *function, int bytes) const override {
    return api_.cuFuncSetAttribute(as<CUfunction>(function),
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  }
  CallResult read_usage(NativeFunction *function, FunctionUsage &usage) const override {
    TGT_TRY_CALL(read(function, CU_FUNC_ATTRIBUTE_NUM_REGS, usage.registers));
    return read(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, usage.local_bytes);
  }
  CallResult count_resident_groups(NativeFunction *function, int group_items, size_t shared_bytes,
                                   int &groups) const override {
    return api_.cuOccupancyMaxActiveBlocksPerMultiprocessor(&groups, as<CUfunction>(function),
                                                            group_items, shared_bytes);
  }

  CallResult allocate(tgt_memory_kind kind, size_t bytes, void *&address) const override {
    if (kind == TGT_MEMORY_PINNED)
      return api_.cuMemHostAlloc(&address, bytes,
                                 CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    CUdeviceptr allocated = 0;
    const CallResult reply = kind == TGT_MEMORY_DEVICE
                                 ? api_.cuMemAlloc_v2(&allocated, bytes)
                                 : api_.cuMemAllocManaged(&allocated, bytes, CU_MEM_ATTACH_GLOBAL);
    address = as<void *>(allocated);
    return reply;
  }
  CallResult free(tgt_memory_kind kind, void *address) const override {
    return kind == TGT_MEMORY_PINNED ? api_.cuMemFreeHost(address)
                                     : api_.cuMemFree_v2(on_device(address));
  }

  const VirtualMemory *virtual_memory(const DeviceDescription &) const override {
    return virtual_memory_.is_present() ? &virtual_memory_ : nullptr;
  }

  CallResult probe_address(const void *address, bool &is_allocated) const override {
    unsigned type = 0;
    const CallResult reply = api_.cuPointerGetAttribute(
        &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, as<CUdeviceptr>(const_cast<void *>(address)));
    is_allocated = reply.ok();
    return reply.code == CUDA_ERROR_INVALID_VALUE ? CallResult() : reply;
  }

  CallResult register_host(void *address, size_t bytes) const override {
    return api_.cuMemHostRegister_v2(address, bytes,
                                     CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  }
  CallResult unregister_host(void *address) const override {
    return api_.cuMemHostUnregister(address);
  }
  CallResult find_device_address(void *address, void *&device_address) const override {
    CUdeviceptr mapped = 0;
    const CallResult reply = api_.cuMemHostGetDevicePointer_v2(&mapped, address, 0);
    device_address = as<void *>(mapped);
    return reply;
  }

  CallResult create_stream(tgt_stream_kind kind, NativeStream *&stream) const override {
    int least = 0;
    int priority = 0;
    if (kind == TGT_STREAM_COMMUNICATION)
      TGT_TRY_CALL(api_.cuCtxGetStreamPriorityRange(&least, &priority));
    return api_.cuStreamCreateWithPriority(as<CUstream *>(&stream), CU_STREAM_NON_BLOCKING,
                                           priority);
  }
  CallResult destroy_stream(NativeStream *stream) const override {
    return api_.cuStreamDestroy_v2(as<CUstream>(stream));
  }
  CallResult wait_stream(NativeStream *stream) const override {
    return api_.cuStreamSynchronize(as<CUstream>(stream));
  }

  CallResult create_event(NativeEvent *&event, bool is_timed) const override {
    return api_.cuEventCreate(as<CUevent *>(&event),
                              is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  }
  CallResult measure(NativeEvent *from, NativeEvent *to, float &milliseconds) const override {
    return api_.cuEventElapsedTime(&milliseconds, as<CUevent>(from), as<CUevent>(to));
  }
  CallResult destroy_event(NativeEvent *event) const override {
    return api_.cuEventDestroy_v2(as<CUevent>(event));
  }
  CallResult wait_event(NativeEvent *event) const override {
    return api_.cuEventSynchronize(as<CUevent>(event));
  }
  CallResult query_event(NativeEvent *event) const override {
    return api_.cuEventQuery(as<CUevent>(event));
  }
  CallResult record(NativeStream *stream, NativeEvent *event) const override {
    return api_.cuEventRecord(as<CUevent>(event), as<CUstream>(stream));
  }
  CallResult await(NativeStream *stream, NativeEvent *event) const override {
    return api_.cuStreamWaitEvent(as<CUstream>(stream), as<CUevent>(event), 0);
  }

  CallResult launch(NativeStream *stream, NativeFunction *function, const tgt_grid &grid,
                    LaunchArguments arguments) const override {
    tgt_arg packed = arguments.packed ? *arguments.packed : tgt_arg();
    std::array<void *, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed.data,
                                   CU_LAUNCH_PARAM_BUFFER_SIZE, &packed.size, CU_LAUNCH_PARAM_END};
    return api_.cuLaunchKernel(as<CUfunction>(function), grid.groups.x, grid.groups.y,
                               grid.groups.z, grid.group_size.x, grid.group_size.y,
                               grid.group_size.z, grid.shared_bytes, as<CUstream>(stream),
                               arguments.pointers, packed.size != 0 ? extra.data() : nullptr);
  }

  CallResult copy(NativeStream *stream, tgt_copy_direction direction, void *to, const void *from,
                  size_t bytes) const override {
    if (direction == TGT_COPY_TO_DEVICE)
      return api_.cuMemcpyHtoDAsync_v2(on_device(to), from, bytes, as<CUstream>(stream));
    if (direction == TGT_COPY_TO_HOST)
      return api_.cuMemcpyDtoHAsync_v2(to, on_device(from), bytes, as<CUstream>(stream));
    return api_.cuMemcpyDtoDAsync_v2(on_device(to), on_device(from), bytes, as<CUstream>(stream));
  }

  CallResult copy_rows(NativeStream *stream, const tgt_row_copy &rows) const override {
    const auto copy = to_copy<CUDA_MEMCPY2D>(rows);
    return api_.cuMemcpy2DAsync_v2(&copy, as<CUstream>(stream));
  }

  CallResult copy_peer(NativeStream *stream, NativeDevice to_device, void *to,
                       NativeDevice from_device, const void *from, size_t bytes) const override {
    return api_.cuMemcpyPeerAsync(on_device(to), as<CUcontext>(to_device.context), on_device(from),
                                  as<CUcontext>(from_device.context), bytes, as<CUstream>(stream));
  }
  CallResult fill(NativeStream *stream, void *address, uint8_t value, size_t bytes) const override {
    return api_.cuMemsetD8Async(on_device(address), value, bytes, as<CUstream>(stream));
  }

  CallResult create_graph(NativeGraph *&graph) const override {
    return graphs_->cuGraphCreate(as<CUgraph *>(&graph), 0);
  }
  CallResult destroy_graph(NativeGraph *graph) const override {
    return graphs_->cuGraphDestroy(as<CUgraph>(graph));
  }
  CallResult add_launch(const NodePlace &place, const NodeLaunch &launch,
                        NativeNode *&node) const override {
    const CUDA_KERNEL_NODE_PARAMS_v1 parameters = to_parameters(launch);
    return add_node(graphs_->add_kernel, place, node, &parameters);
  }
  CallResult add_copy(const NodePlace &place, tgt_copy_direction direction, void *to,
                      const void *from, size_t bytes, NativeNode *&node) const override {
    auto copy =
        to_copy<CUDA_MEMCPY3D>({sizeof(tgt_row_copy), direction, to, bytes, from, bytes, bytes, 1});
    copy.srcHeight = copy.dstHeight = copy.Depth = 1;
    return add_node(graphs_->cuGraphAddMemcpyNode, place, node, &copy,
                    as<CUcontext>(place.device.context));
  }
  CallResult add_fill(const NodePlace &place, void *address, uint8_t value, size_t bytes,
                      NativeNode *&node) const override {
    const CUDA_MEMSET_NODE_PARAMS parameters = {
        .dst = on_device(address), .value = value, .elementSize = 1, .width = bytes, .height = 1};
    return add_node(graphs_->cuGraphAddMemsetNode, place, node, &parameters,
                    as<CUcontext>(place.device.context));
  }
  CallResult prioritize(NativeNode *node) const override {
    int least = 0;
    alignas(void *) std::array<int, 16> value{}; // A CUkernelNodeAttrValue, in its largest form.
    TGT_TRY_CALL(api_.cuCtxGetStreamPriorityRange(&least, value.data()));
    return graphs_->set_attribute(as<CUgraphNode>(node), kNodePriority, value.data());
  }
  CallResult instantiate(NativeGraph *graph, bool has_priorities,
                         NativeExecutable *&executable) const override {
    return graphs_->cuGraphInstantiateWithFlags(as<CUgraphExec *>(&executable), as<CUgraph>(graph),
                                                has_priorities ? kUseNodePriority : 0);
  }
  CallResult destroy_executable(NativeExecutable *executable) const override {
    return graphs_->cuGraphExecDestroy(as<CUgraphExec>(executable));
  }
  CallResult set_launch(NativeExecutable *executable, NativeNode *node,
                        const NodeLaunch &launch) const override {
    const CUDA_KERNEL_NODE_PARAMS_v1 parameters = to_parameters(launch);
    return graphs_->set_kernel(as<CUgraphExec>(executable), as<CUgraphNode>(node), &parameters);
  }
  CallResult launch_graph(NativeStream *stream, NativeExecutable *executable) const override {
    return graphs_->cuGraphLaunch(as<CUgraphExec>(executable), as<CUstream>(stream));
  }

private:
  template <typename Add, typename... Args>
  static CallResult add_node(const Add &add, const NodePlace &place, NativeNode *&node,
                             Args... args) {
    return add(as<CUgraphNode *>(&node), as<CUgraph>(place.graph),
               as<const CUgraphNode *>(place.dependencies.data()), place.dependencies.size(),
               args...);
  }

  CallResult read(NativeFunction *function, CUfunction_attribute attribute, int &value) const {
    return api_.cuFuncGetAttribute(&value, attribute, as<CUfunction>(function));
  }

  /// Only if it is lower, since a heap that is in use cannot be set again.
  CallResult raise_limit(CUlimit limit, size_t wanted) const {
    size_t bytes = 0;
    if (wanted != 0)
      TGT_TRY_CALL(api_.cuCtxGetLimit(&bytes, limit));
    return bytes < wanted ? api_.cuCtxSetLimit(limit, wanted) : CallResult();
  }

  CallResult read_attributes(CUdevice device, DeviceDescription &description) const {
    CallResult reply;
    const auto read = [&](CUdevice_attribute attribute) {
      int value = 0;
      if (reply.ok())
        reply = api_.cuDeviceGetAttribute(&value, attribute, device);
      return static_cast<uint32_t>(value);
    };
    tgt_device_properties &properties = description.properties;
    const uint32_t major = read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    set_text(properties.architecture,
             fmt::format("sm_{}{}", major, read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)));
    if (read(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0)
      properties.flags |= TGT_DEVICE_REACHES_HOST_MEMORY;
    properties.compute_units = read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    properties.warp_size = read(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    properties.max_groups = {read(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                             read(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                             read(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
    properties.max_group_size = {read(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                                 read(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                 read(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
    properties.max_group_items = read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    properties.max_shared_bytes = read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    description.max_pitch = read(CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    description.max_unit_items = read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    return reply;
  }

  const Api api_;
  const std::unique_ptr<const GraphApi> graphs_;
  const VirtualMemory virtual_memory_;
};

} // namespace

Result<Library> open_library() { return Library::open({"libcuda.so.1"}); }

std::unique_ptr<Driver> bind_driver(Library &library) { return std::make_unique<Cuda>(library); }

} // namespace libtarget::cuda

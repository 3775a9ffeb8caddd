// libamdhip64: errors and devices.
#include "api/hip_front.h"

using namespace gpusim;
using namespace gpusim::hip;

namespace {

thread_local int current_ordinal = 0;
thread_local hipError_t last_error = hipSuccess;

#define GPUSIM_ERROR(name) {hipError##name, "hipError" #name}
constexpr std::pair<hipError_t, const char *> kErrors[] = {
    {hipSuccess, "hipSuccess"},
    GPUSIM_ERROR(InvalidValue),
    GPUSIM_ERROR(OutOfMemory),
    GPUSIM_ERROR(NotInitialized),
    GPUSIM_ERROR(Deinitialized),
    GPUSIM_ERROR(InvalidDeviceFunction),
    GPUSIM_ERROR(NoDevice),
    GPUSIM_ERROR(InvalidDevice),
    GPUSIM_ERROR(InvalidImage),
    GPUSIM_ERROR(InvalidContext),
    GPUSIM_ERROR(NoBinaryForGpu),
    GPUSIM_ERROR(UnsupportedLimit),
    GPUSIM_ERROR(PeerAccessUnsupported),
    GPUSIM_ERROR(InvalidKernelFile),
    GPUSIM_ERROR(InvalidHandle),
    GPUSIM_ERROR(NotFound),
    GPUSIM_ERROR(NotReady),
    GPUSIM_ERROR(IllegalAddress),
    GPUSIM_ERROR(LaunchOutOfResources),
    GPUSIM_ERROR(LaunchTimeOut),
    GPUSIM_ERROR(PeerAccessAlreadyEnabled),
    GPUSIM_ERROR(PeerAccessNotEnabled),
    GPUSIM_ERROR(ContextIsDestroyed),
    GPUSIM_ERROR(Assert),
    GPUSIM_ERROR(HostMemoryAlreadyRegistered),
    GPUSIM_ERROR(HostMemoryNotRegistered),
    GPUSIM_ERROR(LaunchFailure),
    GPUSIM_ERROR(NotSupported),
};

/// HIP 6's hipDeviceProp_tR0600, with the fields that stay 0 here run together.
struct PropertiesR0600 {
  char name[256];
  char uuid[16];
  int luid[4];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
  size_t totalConstMem;
  int major, minor;
  size_t texture_alignments[2];
  int deviceOverlap, multiProcessorCount, kernelExecTimeoutEnabled, integrated, canMapHostMemory;
  int compute_mode_and_images[43];
  int concurrentKernels, ECCEnabled, pciBusID, pciDeviceID, pciDomainID, tccDriver;
  int asyncEngineCount, unifiedAddressing, clocks_and_caches[4], maxThreadsPerMultiProcessor;
  int streamPrioritiesSupported, first_level_caches[2];
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory, board[4], pageableMemoryAccess, concurrentManagedAccess;
  int preemption_and_cooperation[4];
  size_t sharedMemPerBlockOptin;
  int later_features[114];
  char gcnArchName[256];
  size_t maxSharedMemoryPerMultiProcessor;
  int amd_features[12];
};
static_assert(sizeof(PropertiesR0600) == 1472 && offsetof(PropertiesR0600, gcnArchName) == 1160);

/// The fields that both structs have.
template <class Properties> void describe(Properties &result, const Device &device) {
  const Architecture &gpu = device.gpu;
  result = {};
  write_text(result.name, sizeof result.name, name_of(device));
  write_text(result.gcnArchName, sizeof result.gcnArchName, gpu.name);
  result.totalGlobalMem = driver().memory.capacity;
  result.sharedMemPerBlock = result.maxSharedMemoryPerMultiProcessor = gpu.shared_bytes;
  result.regsPerBlock = kRegistersPerGroup;
  result.warpSize = gpu.warp_size;
  result.memPitch = result.totalConstMem = kMaxPitch;
  result.maxThreadsPerBlock = kMaxGroupItems;
  for (unsigned axis = 0; axis < 3; ++axis) {
    result.maxThreadsDim[axis] = static_cast<int>(gpu.max_group[axis]);
    result.maxGridSize[axis] = static_cast<int>(gpu.max_grid[axis]);
  }
  result.clockRate = kClockKilohertz;
  result.major = gpu.major;
  result.minor = gpu.minor;
  result.multiProcessorCount = kMultiprocessors;
  result.maxThreadsPerMultiProcessor = kMaxMultiprocessorItems;
  result.pciBusID = device.ordinal + 1;
  result.ECCEnabled = gpu.sramecc;
  result.pageableMemoryAccess = gpu.xnack;
  result.canMapHostMemory = result.concurrentKernels = 1;
  result.managedMemory = result.concurrentManagedAccess = 1;
}

int attribute_of(const Device &device, hipDeviceAttribute_t attribute) {
  constexpr int kWallClockRate = 10017; // HIP 5.2 has no name for it.
  if (static_cast<int>(attribute) == kWallClockRate && major_version() > 5)
    return device.gpu.steady_clock_megahertz * 1000;
  hipDeviceProp_t all;
  describe(all, device);
  const std::pair<hipDeviceAttribute_t, int64_t> values[] = {
      {hipDeviceAttributeMaxThreadsPerBlock, all.maxThreadsPerBlock},
      {hipDeviceAttributeMaxBlockDimX, all.maxThreadsDim[0]},
      {hipDeviceAttributeMaxBlockDimY, all.maxThreadsDim[1]},
      {hipDeviceAttributeMaxBlockDimZ, all.maxThreadsDim[2]},
      {hipDeviceAttributeMaxGridDimX, all.maxGridSize[0]},
      {hipDeviceAttributeMaxGridDimY, all.maxGridSize[1]},
      {hipDeviceAttributeMaxGridDimZ, all.maxGridSize[2]},
      {hipDeviceAttributeMaxSharedMemoryPerBlock, all.sharedMemPerBlock},
      {hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, all.sharedMemPerBlock},
      {hipDeviceAttributeWarpSize, all.warpSize},
      {hipDeviceAttributeMaxPitch, all.memPitch},
      {hipDeviceAttributeMaxRegistersPerBlock, all.regsPerBlock},
      {hipDeviceAttributeClockRate, all.clockRate},
      {hipDeviceAttributeMultiprocessorCount, all.multiProcessorCount},
      {hipDeviceAttributeMaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor},
      {hipDeviceAttributeComputeCapabilityMajor, all.major},
      {hipDeviceAttributeComputeCapabilityMinor, all.minor},
      {hipDeviceAttributePciBusId, all.pciBusID},
      {hipDeviceAttributePciDeviceId, all.pciDeviceID},
      {hipDeviceAttributeIntegrated, all.integrated},
      {hipDeviceAttributeCanMapHostMemory, all.canMapHostMemory},
      {hipDeviceAttributeConcurrentKernels, all.concurrentKernels},
      {hipDeviceAttributeManagedMemory, all.managedMemory},
      {hipDeviceAttributeConcurrentManagedAccess, all.concurrentManagedAccess},
      {hipDeviceAttributePageableMemoryAccess, all.pageableMemoryAccess},
  };
  for (const auto &[known, value] : values)
    if (known == attribute)
      return static_cast<int>(value);
  throw Failure{Error::InvalidValue, "the simulator lacks this attribute",
                Failure::Kind::Limitation};
}

size_t &limit_of(hipLimit_t limit) {
  constexpr int kStackSize = 0; // HIP 5.2 has no name for it.
  Device &device = current_device();
  require(static_cast<int>(limit) == kStackSize && major_version() > 5, "there is no such limit",
          Error::UnsupportedLimit);
  return device.stack_bytes;
}

} // namespace

hipError_t hip::to_status(Error error) {
  auto status = static_cast<hipError_t>(error);
  if (error == Error::MisalignedAddress)
    status = hipErrorIllegalAddress;
  if (error == Error::NotPermitted)
    status = hipErrorNotSupported;
  // Before HIP 7, a call that succeeds wipes the last error.
  if (status != hipErrorNotReady && (status != hipSuccess || major_version() < 7))
    last_error = status;
  return status;
}

Device &hip::current_device() { return healthy(device_at(current_ordinal)); }

const char *hipGetErrorName(hipError_t code) {
  for (const auto &[known, name] : kErrors)
    if (known == code)
      return name;
  return "hipErrorUnknown";
}

const char *hipGetErrorString(hipError_t code) { return hipGetErrorName(code); }

hipError_t hipPeekAtLastError() { return last_error; }

hipError_t hipGetLastError() {
  const hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}

hipError_t hipInit(unsigned flags) {
  const hipError_t status = call(__func__, [&] { require(flags == 0, "the flags are not 0"); });
  return status == hipErrorNoDevice && major_version() == 5 ? hipErrorInvalidDevice : status;
}

hipError_t hipDriverGetVersion(int *version) {
  return call(__func__, [&] { out(version) = driver().version; }, Needs::Nothing);
}

hipError_t hipRuntimeGetVersion(int *version) {
  return call(__func__, [&] { out(version) = driver().version; }, Needs::Nothing);
}

hipError_t hipGetDeviceCount(int *count) {
  const auto get = [&] {
    out(count) = static_cast<int>(driver().devices.size());
    initialize();
  };
  return call(__func__, get, Needs::Nothing);
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) {
  return call(__func__, [&] { out(device) = device_at(ordinal).ordinal; });
}

hipError_t hipSetDevice(int ordinal) {
  return call(__func__, [&] { current_ordinal = device_at(ordinal).ordinal; });
}

hipError_t hipGetDevice(int *ordinal) {
  return call(__func__, [&] { out(ordinal) = current_ordinal; });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int ordinal) {
  return call(__func__, [&] { describe(out(properties), device_at(ordinal)); });
}

#pragma GCC visibility push(default)
extern "C" hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_t *properties, int ordinal) {
  return call(__func__, [&] { describe(out(properties), device_at(ordinal)); });
}

extern "C" hipError_t hipGetDevicePropertiesR0600(void *properties, int ordinal) {
  return call(__func__, [&] {
    PropertiesR0600 &result = out(static_cast<PropertiesR0600 *>(properties));
    describe(result, device_at(ordinal));
    write_uuid(result.uuid, device_at(ordinal));
    result.sharedMemPerBlockOptin = result.sharedMemPerMultiprocessor = result.sharedMemPerBlock;
    result.unifiedAddressing = result.streamPrioritiesSupported = 1;
  });
}
#pragma GCC visibility pop

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int ordinal) {
  return call(__func__, [&] { out(value) = attribute_of(device_at(ordinal), attribute); });
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
  return call(__func__, [&] { write_text(name, size, name_of(device_at(device))); });
}

hipError_t hipDeviceGetPCIBusId(char *id, int size, int ordinal) {
  return call(__func__, [&] { write_text(id, size, bus_id_of(device_at(ordinal))); });
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) {
  return call(__func__, [&] { write_uuid(out(uuid).bytes, device_at(device)); });
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
  return call(__func__, [&] {
    device_at(device);
    out(bytes) = driver().memory.capacity;
  });
}

hipError_t hipDeviceGetLimit(size_t *bytes, hipLimit_t limit) {
  return call(__func__, [&] { out(bytes) = limit_of(limit); });
}

extern "C" [[gnu::visibility("default")]] hipError_t hipDeviceSetLimit(hipLimit_t limit,
                                                                       size_t bytes) {
  return call(__func__, [&] {
    require(bytes < 128 << 10, "a wave cannot have such a stack");
    limit_of(limit) = bytes;
  });
}

// HIP's contexts are only names for its devices, and outlive their references.
hipError_t hipDevicePrimaryCtxRetain(hipCtx_t *context, hipDevice_t device) {
  return call(__func__, [&] {
    out(context) = reinterpret_cast<hipCtx_t>(&device_at(device));
    ++device_at(device).references;
  });
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t ordinal) {
  return call(__func__, [&] {
    Device &device = device_at(ordinal);
    device.references -= device.references != 0 ? 1 : 0;
  });
}

hipError_t hipDeviceSynchronize() {
  return call(__func__, [&] { synchronize(current_device()); });
}

hipError_t hipDeviceReset() {
  return call(__func__, [&] { reset(device_at(current_ordinal)); });
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) {
  return call(__func__, [&] { out(can) = can_access_peer(device_at(device), device_at(peer)); });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags are not 0");
    enable_peer_access(current_device(), device_at(peer));
  });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  return call(__func__, [&] { disable_peer_access(current_device(), device_at(peer)); });
}

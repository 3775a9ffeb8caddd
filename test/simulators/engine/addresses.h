// The addresses that GPU code computes with. None of them is ever dereferenced as it is.
#pragma once

#include <cstdint>

namespace gpusim {

// NVPTX and AMDGPU number these address spaces alike. All others hold generic addresses.
constexpr unsigned kGenericSpace = 0;
constexpr unsigned kSharedSpace = 3;
constexpr unsigned kPrivateSpace = 5;

// As on hardware, a generic address reaches the group's shared memory and the work-item's private
// memory through windows, so a pointer to a local variable means something else to each work-item.
constexpr uint64_t kWindowSize = uint64_t{1} << 32;
constexpr uint64_t kSharedWindow = 0x1000'0000'0000'0000;
constexpr uint64_t kPrivateWindow = 0x2000'0000'0000'0000;
constexpr uint64_t kArgumentWindow = 0x3000'0000'0000'0000;
constexpr uint64_t kCodeWindow = 0x4000'0000'0000'0000;

/// Shared and private memory start here, so that a null pointer reaches neither.
constexpr uint64_t kFirstOffset = 1024;
constexpr uint64_t kFunctionSpacing = 16;

// The argument window holds HSA's dispatch packet, the arguments, and AMD's implicit arguments.
constexpr uint64_t kDispatchPacketSize = 64;
constexpr uint64_t kImplicitArgumentsSize = 256;

constexpr bool has_window(uint64_t space) {
  return space == kSharedSpace || space == kPrivateSpace;
}

/// What `addrspacecast` does. AMD's null pointers into a window are all ones.
constexpr uint64_t cast_address(uint64_t address, uint64_t from, uint64_t to, bool is_amd) {
  const uint64_t null = is_amd ? kWindowSize - 1 : 0;
  if (has_window(from)) {
    const uint64_t offset = address % kWindowSize;
    address = offset == null ? 0 : (from == kSharedSpace ? kSharedWindow : kPrivateWindow) + offset;
  }
  if (has_window(to))
    address = address == 0 ? null : address % kWindowSize;
  return address;
}

} // namespace gpusim

#include "engine/hooks.h"

#include "device/pool_blocks.h"
#include "engine/group.h"

#include <cstring>
#include <sys/mman.h>
#include <utility>

namespace gpusim::hooks {
namespace {

constexpr unsigned kPollsPerYield = 8;
constexpr uint64_t kPage = 4096;

/// With xnack, a GPU reaches whatever the host has mapped.
bool is_reachable_host_memory(const Launch &launch, uint64_t address, uint64_t size) {
  const uint64_t page = address / kPage * kPage;
  return launch.gpu.xnack && !launch.memory.is_device_address(address) &&
         msync(reinterpret_cast<void *>(page), address + size - page, MS_ASYNC) == 0;
}

const Block *find_block(Launch &launch, uint64_t address, uint64_t size) {
  for (const Block &block : launch.recent_blocks)
    if (block.holds(address, size))
      return &block;
  Block found;
  if (const Block *block = launch.memory.find(address);
      block != nullptr && block->holds(address, size) &&
      launch.memory.is_visible(*block, launch.device)) {
    found = usable_part(*block, address);
    if (!found.holds(address, size))
      return nullptr;
  } else if (is_reachable_host_memory(launch, address, size)) {
    const uint64_t page = address / kPage * kPage;
    found = {page, align_up(address + size, kPage) - page, reinterpret_cast<char *>(page)};
  } else {
    return nullptr;
  }
  return &(launch.recent_blocks[launch.blocks_seen++ % launch.recent_blocks.size()] = found);
}

char *find_global(WorkItem &item, uint64_t address, uint64_t size, uint64_t flags) {
  const Block *block = find_block(item.group->launch, address, size);
  if (block == nullptr)
    return nullptr;
  char *bytes = block->at(address);
  // The others then pass the same test before this write, as a warp's lanes do on hardware.
  if ((flags & kWrites) != 0 && block->kind == Block::Kind::Variable &&
      !std::exchange(item.has_written_a_variable, true))
    yield();
  return bytes;
}

[[noreturn]] void overflow_stack() {
  fault(Error::IllegalAddress,
        "overflowed its stack of " + std::to_string(this_launch().grid.stack_bytes) + " bytes");
}

char *find_in(const Block &block, uint64_t address, uint64_t size) {
  return block.holds(address, size) ? block.at(address) : nullptr;
}

char *find_private(WorkItem &item, uint64_t offset, uint64_t size, uint64_t flags) {
  const Launch &launch = item.group->launch;
  if ((flags & kIsAtomicUpdate) != 0 && !launch.gpu.is_amd)
    fault(Error::IllegalAddress, "made an atomic update of its own stack");
  char *bytes = find_in(
      {kFirstOffset, item.private_top - kFirstOffset, item.fiber.private_memory()}, offset, size);
  if (bytes != nullptr && offset + size > kFirstOffset + launch.grid.stack_bytes)
    overflow_stack();
  return bytes;
}

char *find(WorkItem &item, uint64_t address, uint64_t space, uint64_t size, uint64_t flags) {
  Group &group = *item.group;
  const uint64_t window = address / kWindowSize * kWindowSize;
  if (space == kSharedSpace || (space == kGenericSpace && window == kSharedWindow))
    return find_in({kFirstOffset, group.shared_memory.size(), group.shared_memory.data()},
                   address % kWindowSize, size);
  if (space == kPrivateSpace || (space == kGenericSpace && window == kPrivateWindow))
    return find_private(item, address % kWindowSize, size, flags);
  std::string &arguments = group.launch.argument_window;
  if (window == kArgumentWindow && (flags & kWrites) == 0)
    return find_in({kArgumentWindow, arguments.size(), arguments.data()}, address, size);
  return find_global(item, address, size, flags);
}

[[noreturn]] void refuse(Error error, uint64_t address, uint64_t size, uint64_t flags,
                         const char *why) {
  fault(error, ((flags & kWrites) != 0 ? "wrote " : "read ") + std::to_string(size) + " bytes at " +
                   hex(address) + ", " + why);
}

} // namespace

char *access(uint64_t address, uint64_t space, uint64_t size, uint64_t alignment, uint64_t flags) {
  WorkItem &item = this_item();
  if ((flags & kPolls) != 0 && ++item.polls % kPollsPerYield == 0)
    yield();
  char *bytes = find(item, address, space, size, flags);
  if (bytes == nullptr)
    refuse(Error::IllegalAddress, address, size, flags, "outside the memory that it can reach");
  if ((address & (alignment - 1)) != 0)
    refuse(Error::MisalignedAddress, address, size, flags, "which is misaligned");
  return bytes;
}

uint64_t cast(uint64_t address, uint64_t from, uint64_t to) {
  return cast_address(address, from, to, this_item().group->launch.gpu.is_amd);
}

uint64_t enter_frame() {
  if (this_item().fiber.is_stack_low())
    fault(Error::IllegalAddress, "overflowed its stack");
  return this_item().private_top;
}

uint64_t enter_function() {
  constexpr uint64_t kCallBytes = 16;
  const uint64_t frame = enter_frame();
  // Nothing else would touch the stack in a recursion without variables.
  if (frame > kFirstOffset + this_launch().grid.stack_bytes)
    overflow_stack();
  this_item().private_top += kCallBytes;
  return frame;
}

void leave_frame(uint64_t frame) { this_item().private_top = frame; }

uint64_t allocate(uint64_t size, uint64_t alignment) {
  WorkItem &item = this_item();
  const uint64_t offset = align_up(item.private_top, alignment);
  if (size > Fiber::kPrivateBytes || offset + size > kFirstOffset + Fiber::kPrivateBytes)
    fault(Error::IllegalAddress, "overflowed its stack");
  item.private_top = offset + size;
  std::memset(item.fiber.private_memory() + (offset - kFirstOffset), kGarbage,
              size < kPage ? size : kPage);
  return kPrivateWindow + offset;
}

void copy(uint64_t to, uint64_t from, uint64_t size) {
  if (size != 0)
    std::memmove(access(to, kGenericSpace, size, 1, kWrites),
                 access(from, kGenericSpace, size, 1, 0), size);
}

void push_position(uint64_t position) { this_item().path.push_back(position); }

void pop_position() { this_item().path.pop_back(); }

void end_iteration(uint64_t position) {
  if (position == 0)
    return;
  push_position(position);
  meet_active(0);
  pop_position();
}

void *find_function(uint64_t address) {
  const std::vector<void *> &functions = *this_item().group->launch.code.functions;
  const uint64_t index = (address - kCodeWindow) / kFunctionSpacing;
  if (address % kFunctionSpacing != 0 || index >= functions.size() || functions[index] == nullptr)
    fault(Error::LaunchFailed, "called " + hex(address) + ", which is not a device function");
  return functions[index];
}

void pass_variadic_arguments(uint64_t address) { this_item().variadic_arguments = address; }

uint64_t variadic_arguments() { return this_item().variadic_arguments; }

uint64_t run_builtin(const Builtin *builtin, Words words) { return builtin->run(words); }

void unreachable() { fault(Error::LaunchFailed, "reached code that is marked unreachable"); }

} // namespace gpusim::hooks

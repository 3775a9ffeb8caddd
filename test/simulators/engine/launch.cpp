#include "engine/launch.h"

#include "engine/addresses.h"
#include "engine/group.h"

#include <cstring>
#include <numeric>

namespace gpusim {
namespace {

/// As many as the device says it can hold of the largest groups.
constexpr size_t kMostResidentItems = size_t{kMultiprocessors} * kMaxMultiprocessorItems;
constexpr size_t kMostResidentGroups = size_t{kMultiprocessors} * kMaxMultiprocessorGroups;

uint64_t launch_count = 0;

template <class T> void put(std::string &window, uint64_t offset, T value) {
  std::memcpy(window.data() + offset, &value, sizeof value);
}

} // namespace

Launch::Launch(const Executable &executable, const Grid &shape, const std::string &arguments,
               const Architecture &architecture, Memory &reachable, int ordinal, uint64_t seed)
    : code(executable), grid(shape), gpu(architecture), memory(reachable), device(ordinal),
      serial(launch_count++), random(seed),
      argument_window(std::string(kDispatchPacketSize, 0) + arguments),
      implicit_arguments(align_up(argument_window.size(), 8)),
      group_count_(uint64_t{shape.groups[0]} * shape.groups[1] * shape.groups[2]) {
  argument_window.resize(implicit_arguments + kImplicitArgumentsSize);
  if (gpu.is_amd)
    describe_dispatch();
  // Any stride that shares no factor with the count visits each group once.
  next_group_ = random.below(group_count_);
  stride_ = 1 + random.below(group_count_);
  while (std::gcd(stride_, group_count_) != 1)
    ++stride_;
}

Launch::~Launch() = default;

/// The offsets are those of HSA's dispatch packet and of code object version 5.
void Launch::describe_dispatch() {
  uint16_t rank = 1;
  for (uint64_t axis = 0; axis < 3; ++axis) {
    const uint32_t items = grid.groups[axis] * grid.group[axis];
    rank = items > 1 ? static_cast<uint16_t>(axis + 1) : rank;
    put(argument_window, 4 + 2 * axis, static_cast<uint16_t>(grid.group[axis]));
    put(argument_window, 12 + 4 * axis, items);
  }
  put(argument_window, 2, rank);
  put(argument_window, 24, static_cast<uint32_t>(grid.stack_bytes));
  put(argument_window, 28, static_cast<uint32_t>(code.shared_bytes + grid.shared_bytes));
  put(argument_window, 40, kArgumentWindow + kDispatchPacketSize);
  if (code.code_object_version < 5)
    return;
  for (uint64_t axis = 0; axis < 3; ++axis) {
    put(argument_window, implicit_arguments + 4 * axis, grid.groups[axis]);
    put(argument_window, implicit_arguments + 12 + 2 * axis,
        static_cast<uint16_t>(grid.group[axis]));
  }
  put(argument_window, implicit_arguments + 64, rank);
  put(argument_window, implicit_arguments + 120, grid.shared_bytes);
}

void Launch::admit_group() {
  const uint64_t row = next_group_ / grid.groups[0];
  resident_.emplace_back(*this, Dimensions{static_cast<uint32_t>(next_group_ % grid.groups[0]),
                                           static_cast<uint32_t>(row % grid.groups[1]),
                                           static_cast<uint32_t>(row / grid.groups[1])});
  next_group_ = (next_group_ + stride_) % group_count_;
  ++admitted_;
}

bool Launch::run() {
  recent_blocks = {}; // Memory may have been freed since the last turn.
  while (admitted_ < group_count_ || !resident_.empty()) {
    // A group that is still resident may be waiting for one that has not started.
    if (admitted_ < group_count_ && resident_.size() < kMostResidentGroups &&
        (resident_.size() + 1) * grid.group_items() <= kMostResidentItems)
      admit_group();
    if (resident_.remove_if([](Group &group) { return group.run(); }) == 0)
      return false;
  }
  return true;
}

} // namespace gpusim

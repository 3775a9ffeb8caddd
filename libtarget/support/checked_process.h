#pragma once

namespace libtarget {

/// Tells libtarget-heap.so the id of the process that `tgt run --check` became.
constexpr const char *kCheckedProcessVariable = "LIBTARGET_CHECKED_PROCESS";

} // namespace libtarget

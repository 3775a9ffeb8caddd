// Launches with host vectors, for tests.
#pragma once

#include <libtarget/runtime.h>

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <utility>
#include <vector>

namespace libtarget::test {

template <class T> std::pair<tgt_arg, uint8_t> argument(std::vector<T> &array) {
  return {tgt_buffer_arg(array.data(), array.size() * sizeof(T)), TGT_MAP_TOFROM};
}

template <class T> std::pair<tgt_arg, uint8_t> argument(const T &value) {
  return {tgt_buffer_arg(&value, sizeof value), TGT_MAP_NONE};
}

inline int launch_device = 0;

/// Each vector is copied to the device and back; anything else is a value.
template <class... Args>
tgt_status try_launch(const tgt_kernel &kernel, const tgt_grid &grid, Args &&...values) {
  const tgt_arg args[] = {argument(values).first...};
  const uint8_t directions[] = {argument(values).second...};
  return tgt_launch_mapped(tgt_blocking_stream(launch_device), &kernel, &grid, args, directions,
                           sizeof...(Args));
}

template <class... Args>
void launch(const tgt_kernel &kernel, const tgt_grid &grid, Args &&...values) {
  const tgt_status status = try_launch(kernel, grid, values...);
  REQUIRE_MESSAGE(status == TGT_SUCCESS, std::string(tgt_error_message()));
}

inline uint32_t groups_for(int items, uint32_t group_size) {
  return (items + group_size - 1) / group_size;
}

/// Element i is `make(i)`.
template <class T, class Make> std::vector<T> table(int count, Make make) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i)
    values[i] = static_cast<T>(make(i));
  return values;
}

/// On both sides of every vector width, and at the limit.
inline constexpr uint32_t kGroupSizes[] = {1, 3, 4, 7, 16, 17, 31, 64, 100, 257, 1024};

} // namespace libtarget::test

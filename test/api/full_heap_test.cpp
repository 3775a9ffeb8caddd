// The host's heap refuses one request; each in turn, in a process of its own.
#include "allocation_counter.h"
#include "hand_built_module.h"
#include "in_child.h"

#include <algorithm>

using namespace libtarget::test;

namespace {

/// A call that runs out of memory says so, and then works when it is made again.
template <typename Call> bool works_in_the_end(Call call) {
  tgt_status status = call();
  if (status == TGT_ERROR_OUT_OF_MEMORY)
    status = call();
  if (status != TGT_SUCCESS)
    std::fputs(tgt_error_message(), stderr);
  return status == TGT_SUCCESS;
}

bool is_mapped(const tgt_arg &range) {
  void *address = nullptr;
  return tgt_map_get_address(0, range.data, &address) == TGT_SUCCESS;
}

/// Enough ranges to split the index, and one that is too large for the pool's slabs.
bool map_launch_and_unmap() {
  constexpr size_t kCount = 100;
  static std::array<int, kCount> cells;
  static std::array<int, 50'000> large;
  int fresh = 0;
  std::array<tgt_arg, kCount> ranges{};
  for (size_t i = 0; i < kCount; ++i)
    ranges[i] = i == 50 ? TGT_VALUE_ARG(large) : TGT_VALUE_ARG(cells[i]);
  std::array<uint8_t, kCount> both_ways{};
  both_ways.fill(TGT_MAP_TOFROM);

  const tgt_stream stream = tgt_blocking_stream(0);
  const auto append_7 = [&](tgt_arg range) {
    const tgt_grid grid = tgt_grid_1d(1, 1);
    const int digit = 7;
    const std::array args = {range, TGT_VALUE_ARG(digit)};
    const std::array<uint8_t, 2> directions = {TGT_MAP_TOFROM, TGT_MAP_NONE};
    return works_in_the_end([&] {
      return tgt_launch_mapped(stream, &append_digit, &grid, args.data(), directions.data(), 2);
    });
  };
  const auto for_all = [&](auto function) {
    return works_in_the_end(
        [&] { return function(stream, ranges.data(), both_ways.data(), kCount); });
  };
  return append_7(TGT_VALUE_ARG(fresh)) && append_7(TGT_VALUE_ARG(large)) &&
         for_all(tgt_map_enter) && append_7(ranges[3]) && append_7(ranges[50]) &&
         for_all(tgt_map_exit) && fresh == 7 && cells[3] == 7 && large[0] == 77 &&
         !is_mapped(TGT_VALUE_ARG(fresh)) && std::ranges::none_of(ranges, is_mapped);
}

} // namespace

TEST_CASE_FIXTURE(WithKernels, "a mapping call that finds the heap full changes nothing") {
  blocking.launch(append_digit, tgt_grid_1d(1, 1), zeroed<int>(1), 0);
  size_t successes = 0;
  for (bool is_past_the_last = false; !is_past_the_last; ++successes) {
    const ChildOutcome outcome = in_child([&] {
      fail_allocation_after(successes);
      const bool works = map_launch_and_unmap();
      if (!has_failed_allocation())
        std::fputs("none failed", stderr);
      return works;
    });
    CAPTURE(successes);
    CAPTURE(outcome.errors);
    REQUIRE(outcome.status == 0);
    is_past_the_last = outcome.errors == "none failed";
  }
  CHECK(successes > 20);
}

#include "allocation_counter.h"
#include "hand_built_module.h"
#include "manual_runner.h"

using namespace libtarget::test;

namespace {

template <typename Array>
tgt_status append(tgt_stream stream, Array &data, uint8_t direction, int digit) {
  const tgt_grid grid = tgt_grid_1d(2, 1);
  const tgt_arg args[] = {TGT_VALUE_ARG(data), TGT_VALUE_ARG(digit)};
  const uint8_t directions[] = {direction, TGT_MAP_NONE};
  return tgt_launch_mapped(stream, &append_digit, &grid, args, directions, 2);
}

constexpr uint8_t kTo = TGT_MAP_TO;
constexpr uint8_t kFrom = TGT_MAP_FROM;

} // namespace

TEST_CASE_FIXTURE(WithKernels, "a launch copies host arrays in their direction") {
  const tgt::ComputeStream stream(0);
  for (const tgt_stream where : {blocking.get(), stream.get()}) {
    std::array data = {1, 2};
    tgt::check(append(where, data, TGT_MAP_TO, 3));
    CHECK(data == std::array{1, 2});
    tgt::check(append(where, data, TGT_MAP_TOFROM, 4));
    CHECK(data == std::array{14, 24});
  }
}

TEST_CASE_FIXTURE(WithKernels, "data stays on the device between enter and exit") {
  const tgt::CommunicationStream stream(0);
  std::array data = {1, 2};
  const tgt_arg range = TGT_VALUE_ARG(data);
  tgt::check(tgt_map_enter(stream.get(), &range, &kTo, 1));
  tgt::check(append(stream.get(), data, TGT_MAP_TOFROM, 3));
  void *there = nullptr;
  tgt::check(tgt_map_get_address(0, data.data(), &there));
  CHECK(there != data.data());
  CHECK(data == std::array{1, 2});
  tgt::check(tgt_map_update(stream.get(), &range, &kFrom, 1));
  CHECK(data == std::array{13, 23});
  tgt::check(append(stream.get(), data, TGT_MAP_TOFROM, 4));
  tgt::check(tgt_map_exit(stream.get(), &range, &kFrom, 1));
  CHECK(data == std::array{134, 234});
  CHECK_FAILS(tgt_map_get_address(0, data.data(), &there), TGT_ERROR_MAPPING, "is not mapped");
  CHECK_FAILS(tgt_map_exit(stream.get(), &range, &kFrom, 1), TGT_ERROR_MAPPING, "is not mapped");
}

TEST_CASE("an empty range reaches the kernel as a device address or as null") {
  static const void *seen = nullptr;
  const tgt_host_kernel note_address = [](const tgt_call_frame *frame) {
    seen = frame->args[0].data;
    return 0;
  };
  const tgt_parameter parameter = {TGT_PARAMETER_BUFFER, 4, 0, "data"};
  const tgt_kernel signature = {TGT_HANDLE_VERSION, 1, &parameter, "note_address"};
  const tgt_kernel *kernel = nullptr;
  tgt::check(tgt_kernel_wrap(0, reinterpret_cast<void *>(note_address), &signature, &kernel));
  const tgt_stream stream = tgt_blocking_stream(0);
  std::array data = {1, 2};
  const auto address_in_kernel = [&] {
    const tgt_grid grid = tgt_grid_1d(1, 1);
    const tgt_arg empty = tgt_buffer_arg(&data[1], 0);
    tgt::check(tgt_launch_mapped(stream, kernel, &grid, &empty, &kTo, 1));
    return seen;
  };
  CHECK(address_in_kernel() == nullptr);

  const tgt_arg whole = TGT_VALUE_ARG(data);
  void *there = nullptr;
  tgt::check(tgt_map_enter(stream, &whole, &kTo, 1));
  tgt::check(tgt_map_get_address(0, &data[1], &there));
  CHECK(address_in_kernel() == there);
  tgt::check(tgt_map_exit(stream, &whole, &kTo, 1));
  CHECK(address_in_kernel() == nullptr);
  tgt::check(tgt_kernel_release(kernel));
  CHECK_FAILS(tgt_kernel_release(kernel), TGT_ERROR_INVALID_HANDLE, "has been released");
  CHECK_FAILS(tgt_kernel_release(nullptr), TGT_ERROR_INVALID_HANDLE, "the kernel is null");
}

TEST_CASE("TGT_MAP_NONE is for launches alone") {
  const uint8_t none = TGT_MAP_NONE;
  const tgt_arg range = TGT_VALUE_ARG(none);
  for (const auto map : {tgt_map_enter, tgt_map_exit, tgt_map_update})
    CHECK_FAILS(map(tgt_blocking_stream(0), &range, &none, 1), TGT_ERROR_INVALID_ARGUMENT,
                "direction 0 is 4");
}

TEST_CASE_FIXTURE(WithKernels, "a launch on data that only another launch holds ends its kernel") {
  // The first word lets the holder's kernel go; the next two are the other kernel's.
  std::array<int, 3> data{};
  const tgt_grid one_group = tgt_grid_1d(1, 1);
  const tgt_arg whole = TGT_VALUE_ARG(data);
  std::thread holder(
      [&] { tgt_launch_mapped(blocking.get(), &await_flag, &one_group, &whole, &kTo, 1); });
  void *there = nullptr;
  while (tgt_map_get_address(0, data.data(), &there) != TGT_SUCCESS)
    std::this_thread::yield();

  // With a runner that starts nothing, the kernel runs only if somebody waits for it.
  const ManualRunner idle(2);
  const tgt::ComputeStream stream(0);
  CHECK(append(stream.get(), reinterpret_cast<std::array<int, 2> &>(data[1]), kTo, 7) ==
        TGT_SUCCESS);
  auto *words = static_cast<int *>(there);
  CHECK((words[1] == 7 && words[2] == 7));
  std::atomic_ref<int>(words[0]).store(1);
  holder.join();
}

TEST_CASE_FIXTURE(WithKernels, "a conflict names the kernel's parameter") {
  std::array data = {1, 2};
  const tgt_arg half = tgt_buffer_arg(data.data(), sizeof(int));
  tgt::check(tgt_map_enter(blocking.get(), &half, &kTo, 1));
  CHECK_FAILS(append(blocking.get(), data, TGT_MAP_TOFROM, 3), TGT_ERROR_MAPPING,
              "cannot map 'data' (8 bytes): it extends the 4 bytes at");
  CHECK_FAILS(append(blocking.get(), data, 9, 3), TGT_ERROR_INVALID_ARGUMENT, "direction 0 is 9");
  tgt::check(tgt_map_exit(blocking.get(), &half, &kTo, 1));
}

TEST_CASE_FIXTURE(WithKernels, "a warm mapped launch allocates nothing") {
  if (kHasAddressSanitizer) {
    MESSAGE("skipped: under the sanitizer, each mapping is an allocation");
    return;
  }
  static std::array<int, 2> small;
  static std::array<int, 100000> large;
  const auto launch_both = [&] {
    const tgt_grid grid = tgt_grid_1d(1, 1);
    const uint8_t directions[] = {TGT_MAP_TOFROM, TGT_MAP_NONE};
    const int digit = 0;
    for (const tgt_arg array : {TGT_VALUE_ARG(small), TGT_VALUE_ARG(large)}) {
      const tgt_arg args[] = {array, TGT_VALUE_ARG(digit)};
      tgt::check(tgt_launch_mapped(blocking.get(), &append_digit, &grid, args, directions, 2));
    }
  };
  launch_both();
  CHECK(allocations_during(launch_both) == 0);
}

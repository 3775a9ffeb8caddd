#include "language.h"
#include "launch.h"

#include <array>

TGT_DECLARE_KERNEL(use_globals);
TGT_DECLARE_KERNEL(use_structs);
TGT_DECLARE_KERNEL(use_maths);
TGT_DECLARE_KERNEL(use_function_pointers);
TGT_DECLARE_KERNEL(use_atomics);
TGT_DECLARE_KERNEL(fail_at);
TGT_DECLARE_KERNEL(always_fail);
TGT_DECLARE_KERNEL(call_a_kernel);
TGT_DECLARE_GLOBAL(offset);
TGT_DECLARE_GLOBAL(totals);

using namespace libtarget::test;

namespace {

bool message_has(const char *text) {
  return std::string(tgt_error_message()).find(text) != std::string::npos;
}

void *address_of(const tgt_global &global) {
  void *address = nullptr;
  REQUIRE_MESSAGE(tgt_global_get_address(0, &global, &address) == TGT_SUCCESS,
                  std::string(tgt_error_message()));
  return address;
}

} // namespace

TEST_CASE("the host reads and writes device variables") {
  const tgt_stream stream = tgt_blocking_stream(0);
  const int offset = 100;
  std::array<double, 2> totals{};
  CHECK(tgt_global_totals.size == sizeof totals);
  launch(tgt_kernel_use_globals, tgt_grid_1d(1, 3), 0.5);
  REQUIRE(tgt_copy_to_device(stream, address_of(tgt_global_offset), &offset, sizeof offset) ==
          TGT_SUCCESS);
  launch(tgt_kernel_call_a_kernel, tgt_grid_1d(4, 5), 0.5);
  REQUIRE(tgt_copy_to_host(stream, &totals, address_of(tgt_global_totals), sizeof totals) ==
          TGT_SUCCESS);
  CHECK(totals == std::array{2 * 5.5 + 10 * 101, 5.5 + 10 * 101});
}

TEST_CASE("structs arrive by value") {
  std::vector<double> out(12);
  const Large large = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
  launch(tgt_kernel_use_structs, tgt_grid_1d(1, 3), Floats{1, 2, 3}, Colour{200, 5, 7}, true,
         Mixed{0.5, -6}, large, out);
  CHECK(out == std::vector<double>{7, 235, -3, 312, 9, 235, -3, 314, 11, 235, -3, 316});
  CHECK(large.values[0] == 1);
}

TEST_CASE("maths functions agree with the host's") {
  const double x = 0.3;
  std::vector<double> expected;
  for_each_maths_result(x, [&](double result) { expected.push_back(result); });
  std::vector<double> out(2 * expected.size());
  launch(tgt_kernel_use_maths, tgt_grid_1d(1, 1), out, x);
  for (size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(i);
    CHECK(out[i] == doctest::Approx(expected[i]).epsilon(1e-13));
    CHECK(out[expected.size() + i] == doctest::Approx(expected[i]).epsilon(1e-5));
  }
}

TEST_CASE("functions are called through pointers") {
  std::vector<float> values = {4, 9, 0, 5};
  launch(tgt_kernel_use_function_pointers, tgt_grid_1d(1, 4), values);
  CHECK(values == std::vector<float>{8, 3, 1, 10});
}

TEST_CASE("atomics hold across groups") {
  std::vector<int> numbers(5);
  launch(tgt_kernel_use_atomics, tgt_grid_1d(101, 7), numbers);
  CHECK(numbers == std::vector{-706 * 707 / 2, 7 - 706, 706, 127, 2 * 707});
}

TEST_CASE("a failure reaches the launch, and stops its group at the next barrier") {
  std::vector<int> passed(200);
  const tgt_grid grid = tgt_grid_1d(4, 50);
  CHECK(try_launch(tgt_kernel_fail_at, grid, passed, 77, 4242) == TGT_ERROR_KERNEL_FAILED);
  CHECK(message_has("fail_at"));
  CHECK(message_has("4242"));
  CHECK(passed[77] == 0);
  CHECK(try_launch(tgt_kernel_fail_at, grid, passed, 0, 0) == TGT_ERROR_KERNEL_FAILED);
  CHECK(message_has("-1"));
  CHECK(try_launch(tgt_kernel_fail_at, grid, passed, -2, 0) == TGT_ERROR_KERNEL_FAILED);
  CHECK(try_launch(tgt_kernel_always_fail, grid, 31337) == TGT_ERROR_KERNEL_FAILED);
  CHECK(message_has("31337"));
  launch(tgt_kernel_fail_at, grid, passed, -1, 0);
  CHECK(passed == std::vector<int>(200, 1));
}

TEST_CASE("arguments that do not fit the signature are refused by name") {
  std::vector<int> passed(2);
  const tgt_grid grid = tgt_grid_1d(1, 1);
  CHECK(try_launch(tgt_kernel_fail_at, grid, passed, 5) == TGT_ERROR_INVALID_ARGUMENT);
  CHECK(message_has("fail_at"));
  CHECK(try_launch(tgt_kernel_fail_at, grid, passed, int64_t{5}, 0) == TGT_ERROR_INVALID_ARGUMENT);
  CHECK(message_has("item"));

  char *memory = nullptr;
  REQUIRE(tgt_alloc(0, TGT_MEMORY_DEVICE, 16, reinterpret_cast<void **>(&memory)) == TGT_SUCCESS);
  const int item = 5;
  const tgt_arg args[] = {tgt_buffer_arg(memory + 2, 8), TGT_VALUE_ARG(item), TGT_VALUE_ARG(item)};
  CHECK(tgt_launch(tgt_blocking_stream(0), &tgt_kernel_fail_at, &grid, args, 3) ==
        TGT_ERROR_INVALID_ARGUMENT);
  CHECK(message_has("passed"));
  CHECK(tgt_free(0, memory) == TGT_SUCCESS);
  CHECK(passed == std::vector{0, 0});
}

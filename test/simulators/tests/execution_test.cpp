// What kernels compute, from each kind of image.
#include "gpu.h"
#include "maths.h"

#include <climits>
#include <cstdio>
#include <math.h> // NOLINT(modernize-deprecated-headers): the kernel's names
#include <unistd.h>

using namespace gpu;

namespace {

void check_arguments(Fixture &gpu) {
  struct Pair {
    char small;
    double large;
  };
  auto *sum = Fixture::pinned<double>(1);
  CHECK(gpu.run("mixed_arguments", {}, char{1}, sum, short{20}, Pair{3, 300}, 0.5F) == kSuccess);
  CHECK(*sum == 324.5);

  struct {
    char a;
    double *sum;
    short b;
    Pair c;
    float d;
  } packed{2, sum, 40, {6, 600}, 0.25F};
  CHECK(launch_packed(gpu.function("mixed_arguments"), &packed, 8) == kInvalidValue);
  CHECK(launch_packed(gpu.function("mixed_arguments"), &packed, sizeof packed) == kSuccess);
  CHECK(synchronize() == kSuccess);
  CHECK(*sum == 648.25);
}

void check_grid(Fixture &gpu) {
  constexpr size_t kItems = size_t{4} * 3 * 2 * 5 * 7 * 3;
  int *visits = Fixture::pinned<int>(kItems);
  CHECK(gpu.run("count_visits", {{4, 3, 2}, {5, 7, 3}}, visits) == kSuccess);
  CHECK(std::vector(visits, visits + kItems) == std::vector(kItems, 1));
}

void check_shared_memory(Fixture &gpu) {
  int bytes = 0;
  CHECK(get_static_shared_bytes(&bytes, gpu.function("reverse_and_rotate")) == kSuccess);
  CHECK(bytes == 1024);
  int *values = Fixture::pinned<int>(600);
  std::vector<int> expected(600);
  for (int index = 0; index < 600; ++index) {
    values[index] = index;
    expected[index] = index / 200 * 200 + 199 - (index + 1) % 200;
  }
  CHECK(gpu.run("reverse_and_rotate", line(3, 200, 800), values) == kSuccess);
  CHECK(std::vector(values, values + 600) == expected);
}

void check_warps(Fixture &gpu, int width) {
  int *sum = Fixture::pinned<int>(1);
  CHECK(gpu.run("sum_by_warps", line(2, 128), sum) == kSuccess);
  CHECK(*sum == 255 * 256 / 2);

  int *counts = Fixture::pinned<int>(size_t{4} * 128);
  CHECK(gpu.run("diverge", line(1, 128), counts) == kSuccess);
  const int quarter = width / 4;
  const int in_loop[] = {2004 * quarter, 7 * quarter, 4009 * quarter, 10 * quarter};
  std::vector<int> expected;
  for (int item = 0; item < 128; ++item)
    expected.insert(expected.end(),
                    {item % 4 == 0 ? quarter : 0, width, in_loop[item % 4], width / 2});
  CHECK(std::vector(counts, counts + expected.size()) == expected);
}

void check_waiting(Fixture &gpu, int width) {
  int *state = Fixture::pinned<int>(3);
  CHECK(gpu.run("count_under_lock", line(3, 256), state) == kSuccess);
  CHECK(state[1] == 20 * 3 * 256 / width);
  CHECK(gpu.run("await_count", line(4, 2), state + 2, 8) == kSuccess);

  int *values = Fixture::pinned<int>(128, 1);
  CHECK(gpu.run("state_machine", line(1, 128 + width), values) == kSuccess);
  for (const int item : {0, 31, 64, 127})
    CHECK(values[item] == (1 + item) * 2 + item);
}

void check_calls(Fixture &gpu) {
  int *value = Fixture::pinned<int>(1);
  CHECK(gpu.run("narrow_pointers", {}, value, 1) == kSuccess);
  CHECK(*value == 1155);
  CHECK(gpu.run("recurse", {}, value, 20) == kSuccess);
  CHECK(*value == 1176);
  auto *sum = Fixture::pinned<double>(1);
  CHECK(gpu.run("variadic", {}, sum, 4) == kSuccess);
  CHECK(*sum == 34.75);
}

void check_variables(Fixture &gpu) {
  void *table = nullptr;
  size_t size = 0;
  CHECK(get_variable(&table, &size, gpu.module, "absent") == kNotFound);
  REQUIRE(get_variable(&table, &size, gpu.module, "table") == kSuccess);
  CHECK(size == 12);
  CHECK(gpu.run("bump_entry", {}) == kSuccess);
  CHECK(Fixture::read(static_cast<int *>(table) + 1) == 21);
  int *winners = Fixture::pinned<int>(1);
  CHECK(gpu.run("race_to_take", line(1, 32), winners) == kSuccess);
  CHECK(*winners == 32);
}

struct WithKernels : Fixture {
  WithKernels() { use(kVariants[0]); }
};

} // namespace

TEST_CASE_FIXTURE(Fixture, "each kind of image runs" * doctest::test_suite("kernels")) {
  for (const Variant &variant : kVariants) {
    INFO(std::string(variant.file));
    use(variant);
    check_arguments(*this);
    check_grid(*this);
    check_shared_memory(*this);
    check_warps(*this, static_cast<int>(variant.warp_size));
    check_waiting(*this, static_cast<int>(variant.warp_size));
    check_calls(*this);
    check_variables(*this);
  }
}

TEST_CASE_FIXTURE(WithKernels,
                  "a fault is reported late and sticks" * doctest::test_suite("kernels")) {
  int *memory = on_device(4);
  int expected = kIllegalAddress;
  int pageable = 0;
  SUBCASE("past the end") { CHECK(start(nullptr, "store", line(1, 5), memory, 1) == kSuccess); }
  SUBCASE("pageable memory") { CHECK(start(nullptr, "store", {}, &pageable, 1) == kSuccess); }
  SUBCASE("freed memory") {
    CHECK(deallocate(memory) == kSuccess);
    CHECK(start(nullptr, "store", {}, memory, 1) == kSuccess);
  }
  SUBCASE("too little shared memory") {
    CHECK(start(nullptr, "reverse_and_rotate", line(1, 4, 12), memory) == kSuccess);
  }
  SUBCASE("endless recursion") { CHECK(start(nullptr, "recurse", {}, memory, -1) == kSuccess); }
  SUBCASE("a trap") {
    expected = kLaunchFailed;
    CHECK(start(nullptr, "trap", {}) == kSuccess);
  }
  SUBCASE("a call to a host function") {
    expected = kLaunchFailed;
    CHECK(start(nullptr, "call", {}, &synchronize, memory) == kSuccess);
  }
  void *more = nullptr;
  CHECK(synchronize() == expected);
  CHECK(allocate(&more, 1) == expected);
  CHECK(enter(1) == kSuccess);
  CHECK(allocate(&more, 1) == kSuccess);
  control().clear_faults();
  CHECK(enter(0) == kSuccess);
  CHECK(synchronize() == kSuccess);
}

TEST_CASE_FIXTURE(WithKernels, "a kernel reaches what it should" * doctest::test_suite("kernels")) {
  void *managed = nullptr;
  REQUIRE(allocate_managed(&managed, sizeof(int)) == kSuccess);
  CHECK(run("store", {}, managed, 3) == kSuccess);
  CHECK(*static_cast<int *>(managed) == 3);

  int registered = 0;
  REQUIRE(pin(&registered, sizeof registered) == kSuccess);
  CHECK(pin(&registered, 1) != kSuccess);
  CHECK(run("store", {}, &registered, 4) == kSuccess);
  CHECK(registered == 4);
  CHECK(unpin(&registered) == kSuccess);

  REQUIRE(enter(1) == kSuccess);
  int *remote = on_device(1);
  REQUIRE(enter(0) == kSuccess);
  CHECK(run("store", {}, remote, 5) == kIllegalAddress);
  control().clear_faults();
  CHECK(enable_peer(1) == kSuccess);
  CHECK(run("store", {}, remote, 5) == kSuccess);
  CHECK(read(remote) == 5);
}

TEST_CASE_FIXTURE(WithKernels, "launches are checked" * doctest::test_suite("kernels")) {
  int *values = pinned<int>(3);
  for (const Shape &shape : {line(0, 1), line(1, 1025), line(1, 1, 65537), Shape{{1, 70000, 1}},
                             Shape{{1, 1, 1}, {32, 32, 2}}})
    CHECK(run("store", shape, values, 1) == kInvalidValue);
  CHECK(launch(function("store"), {}, nullptr, nullptr) == kInvalidValue);

  CHECK(run("divide", {}, values) == kSuccess);
  values[0] = INT_MIN;
  values[1] = -1;
  CHECK(run("divide", {}, values) == kSuccess);

  control().sabotage(GPUSIM_SHIFT_ARGUMENT);
  CHECK(run("store", {}, values, 1) == kSuccess);
  CHECK(values[0] != 1);

  void *stale = function("trap");
  CHECK(unload(module) == kSuccess);
  CHECK(launch(stale, {}, nullptr, nullptr) == kInvalidHandle);
  CHECK(load(&module, read_image(kImageWithoutIr).c_str()) == kNotSupported);
}

TEST_CASE_FIXTURE(WithKernels,
                  "a kernel may wait for another stream" * doctest::test_suite("kernels")) {
  int *count = pinned<int>(1);
  void *first = stream();
  CHECK(start(first, "await_count", {}, count, 2) == kSuccess);
  CHECK(start(stream(), "await_count", {}, count, 2) == kSuccess);
  CHECK(synchronize(first) == kSuccess);
  CHECK(*count == 2);
}

TEST_CASE_FIXTURE(WithKernels,
                  "the seed orders independent streams" * doctest::test_suite("kernels")) {
  void *streams[] = {stream(), stream()};
  const auto order = [&](uint64_t seed) {
    control().seed(seed);
    int *list = pinned<int>(17);
    for (int index = 0; index < 16; ++index)
      CHECK(start(streams[index % 2], "append", {}, list, index) == kSuccess);
    CHECK(synchronize_device() == kSuccess);
    int next[] = {0, 1};
    for (int place = 1; place <= 16; ++place) {
      CHECK(list[place] == next[list[place] % 2]);
      next[list[place] % 2] += 2;
    }
    return std::vector(list, list + 17);
  };
  CHECK(order(1) == order(1));
  CHECK(order(1) != order(2));
}

TEST_CASE_FIXTURE(Fixture,
                  "the vendor's maths agrees with the host's" * doctest::test_suite("libraries")) {
  use({kMathsImage, 0});
  // The large ones take the slow paths of argument reduction.
  const std::vector<double> inputs = {0.125, 0.5, 1, 2.5, 17.75, 1048576, 0x1.8p70, 0x1.4p120};
  auto *pinned_inputs = pinned<double>(inputs.size());
  auto *result = pinned<double>(inputs.size() * 2 * FUNCTION_COUNT);
  for (size_t index = 0; index < inputs.size(); ++index)
    pinned_inputs[index] = inputs[index];
  REQUIRE(run("evaluate", line(1, inputs.size()), result, pinned_inputs) == kSuccess);
  for (const double x : inputs) {
    const auto compare = [&](const std::string &name, double expected, double tolerance) {
      INFO(name, " of ", x);
      CHECK(*result++ == doctest::Approx(expected).epsilon(tolerance).scale(1e-30));
    };
#define COMPARE(name, ...)                                                                         \
  compare(#name, name(__VA_ARGS__), 1e-14);                                                        \
  compare(#name "f", name(__VA_ARGS__), 1e-5);
    FOR_EACH_FUNCTION(COMPARE)
  }
}

TEST_CASE_FIXTURE(Fixture, "a kernel prints" * doctest::test_suite("libraries")) {
  use({kMathsImage, 0});
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  std::fflush(stdout);
  const int original = dup(STDOUT_FILENO);
  dup2(ends[1], STDOUT_FILENO);
  const int status = run("print", {}, -12);
  dup2(original, STDOUT_FILENO);
  close(original);
  close(ends[1]);
  char text[64] = {};
  CHECK(status == kSuccess);
  CHECK(::read(ends[0], text, sizeof text - 1) > 0);
  CHECK(std::string(text) == "-12| 2.50|text|x|1099511627776|  7|%\n");
  close(ends[0]);
}

#include "allocation_counter.h"
#include "hand_built_module.h"
#include "manual_runner.h"
#include "offload_binary.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <thread>

using namespace libtarget::test;

namespace {

bool operator==(tgt_dim3 one, tgt_dim3 other) {
  return one.x == other.x && one.y == other.y && one.z == other.z;
}

std::vector<Sighting> sightings(tgt::StreamRef stream, const tgt_grid &grid) {
  const auto buffer = zeroed<Sighting>(size_t{grid.groups.x} * grid.groups.y * grid.groups.z);
  stream.launch(record, grid, buffer);
  stream.wait();
  return read_back(buffer);
}

} // namespace

TEST_CASE_FIXTURE(WithKernels, "the caller's own array reaches the call frame") {
  const tgt::ComputeStream stream(0);
  const auto buffer = zeroed<Sighting>(8);
  const tgt_arg args[] = {tgt::to_arg(buffer)};
  for (const auto &[where, groups] :
       {std::pair(blocking.get(), 1), std::pair(stream.get(), 1), std::pair(blocking.get(), 8)}) {
    const tgt_grid grid = tgt_grid_1d(groups, 4);
    REQUIRE(tgt_launch(where, &record, &grid, args, 1) == TGT_SUCCESS);
    const Sighting last = read_back(buffer)[groups - 1];
    CHECK(last.frame.args == args);
    CHECK(last.frame.arg_count == 1);
    CHECK((groups > 1 || last.thread == pthread_self()));
  }
}

TEST_CASE_FIXTURE(WithKernels, "serial and parallel paths give each group the same coordinates") {
  tgt_grid grid = tgt_grid_3d({7, 5, 3}, {4, 2, 8});
  grid.shared_bytes = 1000;
  std::vector<std::vector<Sighting>> runs = {sightings(blocking, grid),
                                             sightings(tgt::ComputeStream(0), grid)};
  const ManualRunner serial(1);
  runs.push_back(sightings(blocking, grid));
  for (const std::vector<Sighting> &run : runs) {
    for (uint32_t i = 0; i < run.size(); ++i) {
      const tgt_call_frame &frame = run[i].frame;
      CHECK(run[i].calls == 1);
      CHECK((frame.group_id == tgt_dim3{i % 7, i / 7 % 5, i / 35} && frame.groups == grid.groups &&
             frame.group_size == grid.group_size && frame.shared_bytes == 1000 &&
             reinterpret_cast<uintptr_t>(frame.shared_memory) % 64 == 0));
    }
  }
  for (const Sighting &sighting : runs.back())
    CHECK(sighting.thread == pthread_self());
}

TEST_CASE_FIXTURE(WithKernels, "groups run on as many threads as the device has") {
  const uint32_t threads = tgt::device_properties(0).compute_units;
  const auto arrivals = zeroed<uint32_t>(1);
  blocking.launch(meet, tgt_grid_1d(threads, 1), arrivals);
  CHECK(read_back(arrivals)[0] == threads);
}

TEST_CASE_FIXTURE(WithKernels, "idle workers go to sleep") {
  sightings(blocking, tgt_grid_1d(64, 1));
  const auto count_workers = [](const char *state) {
    return std::ranges::count_if(
        std::filesystem::directory_iterator("/proc/self/task"), [&](const auto &task) {
          const std::string status = read_file((task.path() / "stat").c_str());
          return status.find(std::string("(tgt-worker) ") + state) != std::string::npos;
        });
  };
  // The test's own time limit ends a wait for a worker that spins for good.
  while (count_workers("") == 0 || count_workers("R") != 0)
    std::this_thread::yield();
  CHECK(count_workers("") >= 1);
}

TEST_CASE_FIXTURE(WithKernels, "an application's runner does the work, and the event tells when") {
  ManualRunner runner(4);
  const tgt::ComputeStream stream(0);
  const auto data = zeroed<int>(16);
  stream.launch(append_digit, tgt_grid_1d(16, 1), data, 7);
  const tgt::Event done = stream.record();
  CHECK(!done.is_complete());
  SUBCASE("when the runner gets to it") {
    runner.run_tasks();
    CHECK(done.is_complete());
  }
  SUBCASE("or when the runner's only thread waits") { done.wait(); }
  CHECK(read_back(data) == std::vector(16, 7));
}

TEST_CASE_FIXTURE(WithKernels, "a runner may run its tasks on the spot") {
  const tgt_task_runner runner{
      sizeof runner, 2, nullptr,
      [](void *, void (*task)(void *), void *argument) { task(argument); }};
  tgt::check(tgt_device_set_task_runner(0, &runner));
  CHECK(sightings(tgt::ComputeStream(0), tgt_grid_1d(9, 1))[8].thread == pthread_self());
  tgt::check(tgt_device_set_task_runner(0, nullptr));
  const tgt_task_runner empty{sizeof empty};
  CHECK_FAILS(tgt_device_set_task_runner(0, &empty), TGT_ERROR_INVALID_ARGUMENT, "'submit'");
}

TEST_CASE_FIXTURE(WithKernels, "a warm launch allocates nothing") {
  const tgt::ComputeStream stream(0);
  const auto data = zeroed<int>(64);
  const auto arrivals = zeroed<uint32_t>(2);
  // Threads start when they are first needed; this needs them all.
  stream.launch(meet, tgt_grid_1d(tgt::device_properties(0).compute_units, 1), arrivals);
  // A thread that waits would take a worker's place.
  for (const tgt::Event met = stream.record(); !met.is_complete();)
    std::this_thread::yield();
  for (const tgt::StreamRef where : {blocking, tgt::StreamRef(stream.get())}) {
    for (const uint32_t groups : {1, 64}) {
      const auto launch_many = [&] {
        for (int i = 0; i < 1000; ++i) {
          where.launch(append_digit, tgt_grid_1d(groups, 1), data, 0);
          where.wait();
        }
      };
      launch_many();
      CHECK(allocations_during(launch_many) == 0);
    }
  }
  CHECK(allocations_during([] { const tgt::ComputeStream cold(0); }) != 0);
}

TEST_CASE_FIXTURE(WithKernels, "a kernel's failure is returned by the launch") {
  for (const int group : {0, 13}) {
    const tgt_grid grid = tgt_grid_3d({group == 0 ? 1U : 4U, group == 0 ? 1U : 5U, 1}, {1, 1, 1});
    const tgt_arg args[] = {TGT_VALUE_ARG(group)};
    CHECK_FAILS(tgt_launch(blocking.get(), &fail_in_group, &grid, args, 1), TGT_ERROR_KERNEL_FAILED,
                group == 0 ? "kernel 'fail_in_group' failed with code 42 in group (0, 0, 0)"
                           : "in group (1, 3, 0)");
  }
}

TEST_CASE_FIXTURE(WithKernels, "arguments that do not fit are refused before the kernel runs") {
  const auto data = zeroed<int>(4);
  const tgt_arg buffer = tgt::to_arg(data);
  int digit[2] = {1, 1};
  const auto launch = [&](std::vector<tgt_arg> args) {
    const tgt_grid grid = tgt_grid_1d(1, 1);
    return tgt_launch(blocking.get(), &append_digit, &grid, args.data(), args.size());
  };
  const auto shifted = [](void *address) { return static_cast<char *>(address) + 2; };
  constexpr tgt_status kRefused = TGT_ERROR_INVALID_ARGUMENT;
  CHECK_FAILS(launch({buffer}), kRefused,
              "kernel 'append_digit': it takes 2 arguments (buffer 'data', 4-byte value 'digit'), "
              "but got 1");
  CHECK_FAILS(launch({buffer, {digit, 8}}), kRefused,
              "argument 1 (4-byte value 'digit') needs 4 bytes, but has 8 bytes");
  CHECK_FAILS(launch({{buffer.data, 2}, {digit, 4}}), kRefused,
              "argument 0 (buffer 'data') needs at least 4 bytes, but has 2 bytes");
  CHECK_FAILS(launch({{shifted(buffer.data), 8}, {digit, 4}}), kRefused,
              "argument 0 (buffer 'data') needs 4-byte alignment");
  CHECK_FAILS(launch({buffer, {shifted(digit), 4}}), kRefused, "'digit') needs 4-byte alignment");
  CHECK_FAILS(launch({buffer, {nullptr, 4}}), kRefused, "at a null address");
  CHECK(read_back(data)[0] == 0);
  CHECK(launch({{buffer.data, 0}, {digit, 4}}) == TGT_SUCCESS);
}

TEST_CASE_FIXTURE(WithKernels, "grids beyond the device's limits are refused by name") {
  const int no_group = -1;
  const tgt_arg args[] = {TGT_VALUE_ARG(no_group)};
  const auto launch = [&](const tgt_grid &grid) {
    return tgt_launch(blocking.get(), &fail_in_group, &grid, args, 1);
  };
  constexpr tgt_status kRefused = TGT_ERROR_INVALID_ARGUMENT;
  CHECK_FAILS(launch(tgt_grid_3d({1, 1, 1}, {64, 32, 1})), kRefused, "at most 1024 in all");
  CHECK_FAILS(launch(tgt_grid_3d({1, 1, 1}, {8, 0, 0})), kRefused,
              "an unused axis has the extent 1");
  CHECK_FAILS(launch(tgt_grid_3d({1, 70000, 1}, {1, 1, 1})), kRefused, "1 x 70000 x 1 groups");
  CHECK_FAILS(launch({sizeof(tgt_grid), (1U << 20U) + 1, {1, 1, 1}, {1, 1, 1}}), kRefused,
              "1048577 bytes of shared memory, and host device 0 allows at most 1048576 bytes");
  CHECK_FAILS(launch({}), kRefused, "'grid->size' is 0");

  struct {
    tgt_grid known;
    uint64_t later_field;
  } newer = {{sizeof newer, 0, {1, 1, 1}, {1, 1, 1}}, 0};
  CHECK(launch(newer.known) == TGT_SUCCESS);
  newer.later_field = 1;
  CHECK_FAILS(launch(newer.known), TGT_ERROR_UNSUPPORTED, "too old to know");
  CHECK(launch(tgt_grid_1d(0, 1)) == TGT_SUCCESS);
}

TEST_CASE("a pointer without an extent may be biased to before its buffer") {
  const tgt_parameter parameter{TGT_PARAMETER_BUFFER, 4, 4, "one_based"};
  const tgt_kernel signature{TGT_HANDLE_VERSION, 1, &parameter, "set_first"};
  const auto set_first = +[](const tgt_call_frame *frame) -> int32_t {
    static_cast<int *>(frame->args[0].data)[1] = 7;
    return 0;
  };
  const tgt_kernel *kernel = nullptr;
  tgt::check(tgt_kernel_wrap(0, reinterpret_cast<void *>(set_first), &signature, &kernel));
  const auto buffer = zeroed<int>(64);
  const tgt_grid grid = tgt_grid_1d(1, 1);
  const tgt_arg arg = {buffer.data() - 1, 0};
  CHECK(tgt_launch(tgt_blocking_stream(0), kernel, &grid, &arg, 1) == TGT_SUCCESS);
  CHECK(read_back(buffer)[0] == 7);
  tgt_kernel_release(kernel);
}

TEST_CASE_FIXTURE(WithKernels, "a buffer that is freed, or shorter than its extent, is refused") {
  const int digit = 1;
  const auto launch = [&](void *address, size_t bytes) {
    const tgt_grid grid = tgt_grid_1d(1, 1);
    const tgt_arg args[] = {{address, bytes}, TGT_VALUE_ARG(digit)};
    return tgt_launch(blocking.get(), &append_digit, &grid, args, 2);
  };
  constexpr tgt_status kRefused = TGT_ERROR_INVALID_ARGUMENT;
  for (const auto kind : {TGT_MEMORY_DEVICE, TGT_MEMORY_PINNED}) {
    for (const size_t count : {25, 100'000}) {
      int *data = nullptr;
      {
        const tgt::Buffer<int> buffer(0, count, kind);
        data = buffer.data();
        blocking.fill(buffer, 0);
        // The second time, the thread remembers the buffer.
        for (int round = 0; round < 2; ++round) {
          CHECK(launch(data, buffer.bytes()) == TGT_SUCCESS);
          CHECK_FAILS(launch(data, buffer.bytes() + 1), kRefused, "run past the end");
          CHECK_FAILS(launch(data + 1, buffer.bytes()), kRefused, "at offset 4");
        }
        CHECK(read_back(buffer)[0] == 11);
      }
      CHECK_FAILS(launch(data, 4), kRefused, "argument 0 (buffer 'data'): the memory at");
      CHECK_FAILS(launch(data + 1, 4), kRefused, "has been freed");
    }
  }

  std::array<int, 5> host{};
  const tgt_arg range = TGT_VALUE_ARG(host);
  const uint8_t direction = TGT_MAP_TOFROM;
  void *there = nullptr;
  tgt::check(tgt_map_enter(blocking.get(), &range, &direction, 1));
  tgt::check(tgt_map_get_address(0, host.data(), &there));
  CHECK(launch(there, sizeof host) == TGT_SUCCESS);
  CHECK_FAILS(launch(there, sizeof host + 4), kRefused, "run past the end");
  tgt::check(tgt_map_exit(blocking.get(), &range, &direction, 1));
  CHECK_FAILS(launch(there, sizeof host), kRefused, "has been freed");
  CHECK(host[0] == 1);
}

TEST_CASE_FIXTURE(WithKernels,
                  "the end of a buffer may be passed, though a free block begins there") {
  const tgt::Buffer<int> buffer(0, 512);
  const tgt_grid nothing = tgt_grid_1d(0, 1);
  const tgt_arg end = {buffer.data() + buffer.size(), 0};
  CHECK(tgt_launch(blocking.get(), &meet, &nothing, &end, 1) == TGT_SUCCESS);
}

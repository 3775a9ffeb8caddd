// Devices, memory and mapped data.
#include "../codegen/launch.h"
#include "device_under_test.h"

#include <cstring>

using namespace libtarget::conformance;

// The example kernels' own tests are part of this suite.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without a device there is no test.
const int kExampleDevice = libtarget::test::launch_device = device();

TEST_CASE("devices describe themselves, each with a uid of its own") {
  const tgt_device_properties first = tgt::device_properties(device());
  CHECK(first.plugin == plugin_name());
  CHECK(std::strlen(first.name) != 0);
  CHECK(std::strlen(first.architecture) != 0);
  CHECK(first.memory_bytes >= 1U << 20U);
  CHECK(first.compute_units >= 1);
  CHECK(first.max_group_items >= 1024);
  CHECK(first.max_shared_bytes >= 48U << 10U);
  for (int other = 1; other < plugin().device_count; ++other)
    CHECK(std::string(tgt::device_properties(device() + other).uid) != first.uid);
}

TEST_CASE("copies of every size and alignment arrive, and touch nothing else") {
  constexpr size_t kBytes = (size_t{1} << 20U) + 64;
  const tgt::Buffer<uint8_t> first(device(), kBytes);
  const tgt::Buffer<uint8_t> second(device(), kBytes);
  std::vector<uint8_t> source(kBytes);
  for (size_t i = 0; i < kBytes; ++i)
    source[i] = static_cast<uint8_t>(i % 251);
  const tgt::ComputeStream own(device());
  for (const tgt_stream stream : {blocking().get(), own.get()}) {
    for (const size_t bytes : {1, 7, 4096, 32767, 32768, 32769, 65537, 1 << 20}) {
      CAPTURE(bytes);
      std::vector<uint8_t> expected(bytes + 8, 0xee);
      std::memcpy(&expected[5], &source[1], bytes);
      std::vector<uint8_t> arrived(expected.size());
      tgt::check(tgt_fill(stream, second.data(), 0xee, expected.size()));
      tgt::check(tgt_copy_to_device(stream, first.data() + 3, &source[1], bytes));
      tgt::check(tgt_copy_on_device(stream, second.data() + 5, first.data() + 3, bytes));
      tgt::check(tgt_copy_to_host(stream, arrived.data(), second.data(), arrived.size()));
      tgt::check(tgt_stream_wait(stream));
      CHECK(arrived == expected);
    }
  }
}

TEST_CASE("many small uploads each keep their own data") {
  constexpr size_t kPieces = 96;
  constexpr size_t kEach = 2000;
  const Numbers source = counting(kPieces * kEach);
  const tgt::Buffer<int32_t> buffer = upload(Numbers(source.size()));
  const tgt::ComputeStream stream(device());
  for (size_t at = 0; at < source.size(); at += kEach)
    tgt::check(tgt_copy_to_device(stream.get(), buffer.data() + at, &source[at], kEach * 4));
  stream.wait();
  CHECK(download(buffer) == source);
}

TEST_CASE("an update of scattered and overlapping ranges moves those and no others") {
  constexpr size_t kCount = 60000;
  uint32_t state = 1;
  const auto random = [&](size_t limit) { return (state = state * 69069 + 1) / 256 % limit; };
  const Numbers source = counting(kCount, 1);
  for (const size_t stride : {1, 3, 8, 1500}) {
    for (const tgt_direction direction : {TGT_MAP_TO, TGT_MAP_FROM}) {
      MappedNumbers mapped(kCount);
      const std::vector whole = {mapped.range(0, kCount)};
      std::vector<tgt_arg> ranges;
      Numbers expected(kCount);
      for (int i = 0; i < 60; ++i) {
        const size_t at = random(39) * stride;
        const size_t count = stride == 8 ? 2 : 1 + random(stride + 5);
        std::copy_n(&source[at], count, &expected[at]);
        ranges.push_back(mapped.range(at, count));
      }
      std::ranges::copy(source, mapped.host.begin());
      update(direction == TGT_MAP_TO ? ranges : whole, TGT_MAP_TO);
      std::ranges::fill(mapped.host, 0);
      update(direction == TGT_MAP_TO ? whole : ranges, TGT_MAP_FROM);
      CHECK(mapped.host == expected);
    }
  }
}

TEST_CASE("an upload sees what a download before it has brought") {
  const tgt::Buffer<int32_t> from = upload(counting(16, 5));
  const tgt::ComputeStream first(device());
  const tgt::ComputeStream second(device());
  for (const tgt::ComputeStream *uploader : {&first, &second}) {
    const tgt::Buffer<int32_t> to = upload(Numbers(16));
    Numbers between(16);
    first.copy(std::span(between), from);
    uploader->wait_for(first.record());
    uploader->copy(to, between);
    uploader->wait();
    CHECK(download(to) == counting(16, 5));
    first.wait();
  }
}

TEST_CASE("kernels and the host share pinned and managed memory") {
  for (const tgt_memory_kind kind : {TGT_MEMORY_PINNED, TGT_MEMORY_MANAGED}) {
    const tgt::Buffer<int32_t> shared(device(), 4, kind);
    const tgt::Buffer<int32_t> copy(device(), 4);
    CHECK(reinterpret_cast<uintptr_t>(shared.data()) % 256 == 0);
    std::iota(shared.data(), shared.data() + 4, 1);
    const tgt::ComputeStream stream(device());
    stream.launch(tgt_kernel_append_digit, tgt_grid_1d(1, 4), shared, 7);
    stream.copy(copy, std::span(shared.data(), 4));
    stream.wait();
    CHECK(Numbers(shared.data(), shared.data() + 4) == Numbers{17, 27, 37, 47});
    CHECK(download(copy) == Numbers{17, 27, 37, 47});
  }
}

TEST_CASE("a request beyond the device's memory fails, and harms nothing") {
  const tgt::Buffer<int32_t> kept = upload({1, 2, 3});
  CHECK_MENTIONS(failure_of([] { tgt::Buffer<char>(device(), size_t{1} << 50U); }),
                 "TGT_ERROR_OUT_OF_MEMORY");
  CHECK(download(kept) == Numbers{1, 2, 3});
}

TEST_CASE("mapped data keeps its alignment, and moves only when it is told to") {
  alignas(4096) static std::array<int32_t, 4> numbers;
  numbers = {1, 2, 3, 4};
  const tgt_arg range = tgt_buffer_arg(numbers.data(), sizeof numbers);
  const uint8_t to = TGT_MAP_TO;
  const uint8_t from = TGT_MAP_FROM;
  const tgt_stream stream = blocking().get();
  tgt::check(tgt_map_enter(stream, &range, &to, 1));
  void *there = nullptr;
  tgt::check(tgt_map_get_address(device(), numbers.data(), &there));
  CHECK(reinterpret_cast<uintptr_t>(there) % 4096 == 0);

  blocking().launch(tgt_kernel_append_digit, tgt_grid_1d(2, 2), there, 5);
  CHECK(numbers[3] == 4);
  tgt::check(tgt_map_update(stream, &range, &from, 1));
  CHECK(numbers[3] == 45);
  blocking().launch(tgt_kernel_append_digit, tgt_grid_1d(2, 2), there, 6);
  tgt::check(tgt_map_exit(stream, &range, &from, 1));
  CHECK(numbers == std::array{156, 256, 356, 456});
}

TEST_CASE("thousands of small ranges are mapped there and back") {
  constexpr size_t kRanges = 6000;
  const Numbers original = counting(kRanges * 8);
  Numbers numbers = original;
  std::vector<tgt_arg> ranges;
  ranges.reserve(kRanges);
  for (size_t i = 0; i < kRanges; ++i)
    ranges.push_back(tgt_buffer_arg(&numbers[i * 8], 7 * sizeof(int32_t)));
  const std::vector<uint8_t> directions(kRanges, TGT_MAP_TOFROM);
  tgt::check(tgt_map_enter(blocking().get(), ranges.data(), directions.data(), kRanges));
  for (const tgt_arg &range : ranges)
    std::memset(range.data, 0, range.size);
  tgt::check(tgt_map_exit(blocking().get(), ranges.data(), directions.data(), kRanges));
  CHECK(numbers == original);
}

TEST_CASE("each device has its own copy of a module's variable") {
  const auto read_counter = [](int number) {
    void *address = nullptr;
    int32_t value = 0;
    tgt::check(tgt_global_get_address(number, &tgt_global_counter, &address));
    tgt::check(tgt_copy_to_host(tgt_blocking_stream(number), &value, address, sizeof value));
    return value;
  };
  CHECK(read_counter(device()) == 40);
  blocking().launch(tgt_kernel_count, tgt_grid_1d(3, 5));
  CHECK(read_counter(device()) == 55);
  if (plugin().device_count > 1) {
    tgt::blocking_stream(device() + 1).launch(tgt_kernel_count, tgt_grid_1d(1, 2));
    CHECK(read_counter(device() + 1) == 42);
    CHECK(read_counter(device()) == 55);
  }
}

TEST_CASE("a copy within one buffer may overlap, either way") {
  for (const auto [to, from] : {std::pair(0, 3), std::pair(3, 0)}) {
    Numbers expected = counting(1003);
    const tgt::Buffer<int32_t> buffer = upload(expected);
    tgt::check(
        tgt_copy_on_device(blocking().get(), buffer.data() + to, buffer.data() + from, 4000));
    std::memmove(&expected[to], &expected[from], 4000);
    CHECK(download(buffer) == expected);
  }
}

TEST_CASE("freed memory of every kind is refused, and the device goes on") {
  for (const tgt_memory_kind kind : {TGT_MEMORY_DEVICE, TGT_MEMORY_PINNED, TGT_MEMORY_MANAGED}) {
    int32_t *freed = tgt::Buffer<int32_t>(device(), 50, kind).data();
    CHECK_MENTIONS(failure_of([&] {
                     blocking().launch(tgt_kernel_append_digit, tgt_grid_1d(1, 1),
                                       tgt_buffer_arg(freed, 4), 1);
                   }),
                   "has been freed");
    CHECK_MENTIONS(failure_of([&] { tgt::check(tgt_fill(blocking().get(), freed + 1, 0, 4)); }),
                   "has been freed");
    CHECK_MENTIONS(failure_of([&] { tgt::check(tgt_fill(tgt_blocking_stream(0), freed, 0, 4)); }),
                   "has been freed");
  }
  CHECK(download(upload({1, 2})) == Numbers{1, 2});
}

TEST_CASE("memory is used only where it can be reached") {
  const tgt::Buffer<int32_t> own = upload({1, 2});
  const tgt::Buffer<int32_t> of_host_device(0, 2);
  const tgt_stream host = tgt_blocking_stream(0);
  const uint32_t flags = tgt::device_properties(device()).flags;
  const auto expect = [](bool is_reached, const auto &call) {
    CHECK_MENTIONS(failure_of([&] { tgt::check(call()); }),
                   is_reached ? "no failure" : "cannot reach");
  };
  const bool is_addressable = (flags & TGT_DEVICE_MEMORY_IS_ADDRESSABLE) != 0;
  const tgt_grid grid = tgt_grid_1d(1, 1);
  const int32_t digit = 3;
  const tgt_arg args[] = {tgt::to_arg(own), TGT_VALUE_ARG(digit)};
  const uint8_t both_ways = TGT_MAP_TOFROM;
  expect(is_addressable,
         [&] { return tgt_copy_on_device(host, of_host_device.data(), own.data(), 8); });
  expect(is_addressable,
         [&] { return tgt_copy_to_device(host, own.data(), of_host_device.data(), 8); });
  expect(is_addressable,
         [&] { return tgt_copy_to_host(blocking().get(), own.data() + 1, own.data(), 4); });
  expect(is_addressable, [&] { return tgt_fill(host, own.data() + 1, 0, 4); });
  expect(is_addressable,
         [&] { return tgt_launch(host, &tgt_kernel_append_digit, &grid, args, 2); });
  CHECK(download(own) == (is_addressable ? Numbers{13, 0} : Numbers{1, 2}));
  if (!is_addressable)
    expect(false, [&] { return tgt_map_enter(host, args, &both_ways, 1); });
  if ((flags & TGT_DEVICE_REACHES_HOST_MEMORY) == 0)
    expect(false, [&] { return tgt_fill(blocking().get(), of_host_device.data(), 0, 8); });
  if (plugin().device_count > 1) {
    const tgt_stream peer = tgt_blocking_stream(device() + 1);
    expect(is_addressable,
           [&] { return tgt_launch(peer, &tgt_kernel_append_digit, &grid, args, 2); });
  }
}

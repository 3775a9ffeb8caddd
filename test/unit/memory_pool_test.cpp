#include "checks.h"
#include "fake_device.h"

#include <random>

using namespace libtarget;
using namespace libtarget::test;

namespace {

constexpr size_t kMiB = size_t{1} << 20U;

Block allocate(MemoryPool &pool, size_t bytes, size_t alignment = 16) {
  Result<Block> block = pool.allocate(bytes, alignment);
  REQUIRE(block.ok());
  return *block;
}

} // namespace

TEST_CASE("blocks are aligned, large enough and apart, and all go back to the driver") {
  FakeDevice &fake = FakeDevice::make();
  MemoryPool pool(fake.driver(), {4 * kMiB, UINT64_MAX});
  std::map<uintptr_t, Block> live;
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
  for (int step = 0; step < 5000; ++step) {
    const size_t bytes = 1 + random() % (size_t{2} << random() % 18);
    const size_t alignment = size_t{16} << random() % 9;
    const Block block = allocate(pool, bytes, alignment);
    REQUIRE((block.address % alignment == 0 && block.capacity >= bytes));
    const auto [entry, is_new] = live.emplace(block.address, block);
    const auto next = std::next(entry);
    REQUIRE((is_new && (next == live.end() || block.address + block.capacity <= next->first)));
    if (entry != live.begin()) {
      const Block before = std::prev(entry)->second;
      REQUIRE(before.address + before.capacity <= block.address);
    }
    if (next != live.end() && random() % 2 == 0)
      pool.release(live.extract(next).mapped());
  }
  for (const auto &[address, block] : live)
    pool.release(block);
  pool.trim();
  CHECK(fake.live_bytes() == 0);
}

TEST_CASE("a loop calls the driver only in its first round") {
  FakeDevice &fake = FakeDevice::make();
  MemoryPool pool(fake.driver(), {256 * kMiB, UINT64_MAX});
  for (int round = 0; round < 10; ++round) {
    for (const size_t bytes : {size_t{8}, size_t{5000}, size_t{100000}, 64 * kMiB})
      pool.release(allocate(pool, bytes));
  }
  CHECK(fake.allocations == 3);
}

TEST_CASE("freed memory beyond the limit goes back, small blocks too") {
  for (const size_t bytes : {size_t{1000}, kMiB}) {
    FakeDevice &fake = FakeDevice::make();
    MemoryPool pool(fake.driver(), {4 * kMiB, UINT64_MAX});
    std::vector<Block> blocks(32 * kMiB / bytes);
    for (Block &block : blocks)
      block = allocate(pool, bytes);
    for (const Block block : blocks)
      pool.release(block);
    CHECK(fake.live_bytes() <= 5 * kMiB);
  }
}

TEST_CASE("a threshold of 0 turns the pool off") {
  FakeDevice &fake = FakeDevice::make();
  MemoryPool pool(fake.driver(), {256 * kMiB, 0});
  pool.release(allocate(pool, 8));
  pool.release(allocate(pool, kMiB));
  CHECK(fake.allocations == 2);
  CHECK(fake.live_bytes() == 0);
}

TEST_CASE("a full device gets back what the pool keeps, and needs no rounding") {
  FakeDevice &fake = FakeDevice::make();
  fake.capacity = 17 * kMiB;
  MemoryPool pool(fake.driver(), {256 * kMiB, UINT64_MAX});
  pool.release(allocate(pool, 8 * kMiB));
  pool.release(allocate(pool, 100));
  const Block all = allocate(pool, 17 * kMiB);
  CHECK(pool.allocate(100, 16).take_status().code() == TGT_ERROR_OUT_OF_MEMORY);
  pool.release(all);
  CHECK(pool.allocate(SIZE_MAX, 16).take_status().code() == TGT_ERROR_OUT_OF_MEMORY);
}

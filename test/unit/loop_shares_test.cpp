#include "host/loop_shares.h"

#include <doctest/doctest.h>

#include <numeric>
#include <thread>
#include <vector>

using libtarget::host::LoopShares;

namespace {

struct Loop {
  Loop(uint64_t count, unsigned threads)
      : storage(std::min(threads, LoopShares::kMostShares)), shares(storage, count, threads) {}

  std::vector<LoopShares::Share> storage;
  LoopShares shares;
};

} // namespace

TEST_CASE("a thread runs its own share first, and then those that nobody came for") {
  Loop loop(100, 3);
  std::vector<uint64_t> order;
  CHECK(loop.shares.has_pieces());
  loop.shares.take_pieces(1, [&](uint64_t first, uint64_t last) {
    while (first < last)
      order.push_back(first++);
  });
  std::vector<uint64_t> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::rotate(expected, expected.begin() + 34);
  CHECK(order == expected);
  CHECK_FALSE(loop.shares.has_pieces());
}

TEST_CASE("a thread gets the share that it wants, or else the first free one") {
  Loop loop(100, 4);
  CHECK(loop.shares.claim(0) == 0);
  CHECK(loop.shares.claim(2) == 2);
  CHECK(loop.shares.claim(2) == 1);
  CHECK(loop.shares.claim(LoopShares::kMostShares - 1) == 3);
}

TEST_CASE("more threads than shares spread evenly") {
  constexpr unsigned kThreads = 2 * LoopShares::kMostShares;
  Loop loop(1000, kThreads);
  std::vector<unsigned> claims(LoopShares::kMostShares);
  for (unsigned i = 0; i < kThreads; ++i)
    ++claims.at(loop.shares.claim(0));
  CHECK(claims == std::vector<unsigned>(LoopShares::kMostShares, 2));
}

TEST_CASE("threads that race run every item once") {
  for (const unsigned threads : {1U, 2U, 7U, 64U, 70U})
    for (const uint64_t count : {1U, 5U, 64U, 1000U, 100003U}) {
      CAPTURE(threads);
      CAPTURE(count);
      Loop loop(count, threads);
      std::vector<int> runs(count);
      const auto run = [&](uint64_t first, uint64_t last) {
        while (first < last)
          ++runs.at(first++);
      };
      std::vector<std::jthread> workers(threads);
      for (std::jthread &worker : workers)
        worker = std::jthread(
            [&, share = loop.shares.claim(0)] { loop.shares.take_pieces(share, run); });
      workers.clear();
      CHECK(runs == std::vector<int>(count, 1));
    }
}

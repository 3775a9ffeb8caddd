#include "openmp/parallel_account.h"

#include <doctest/doctest.h>

using libtarget::openmp::ParallelAccount;

namespace {

constexpr int kThreads = 4;
constexpr int kRuns = 100'000;

/// The ticks that `kRuns` runs of a loop take, as the account decides.
int64_t total(ParallelAccount &account, int64_t forked, int64_t alone) {
  int64_t ticks = 0;
  for (int run = 0; run < kRuns; ++run) {
    if (account.should_run_alone(kThreads)) {
      account.note_run_alone(alone, kThreads);
      ticks += alone;
    } else {
      account.note_fork(forked, kThreads);
      ticks += forked;
    }
  }
  return ticks;
}

} // namespace

TEST_CASE("a loop is forked first") { CHECK_FALSE(ParallelAccount().should_run_alone(kThreads)); }

TEST_CASE("a loop that is shorter than a fork soon runs alone") {
  ParallelAccount account;
  CHECK(total(account, 6000, 500) < int64_t{520} * kRuns);
}

TEST_CASE("a loop that gains from its threads loses little to the tries") {
  for (const int64_t forked : {10'000, 100'000, 100'000'000}) {
    ParallelAccount account;
    CHECK(total(account, forked, forked * kThreads) <= (forked + forked / 30) * kRuns);
  }
}

TEST_CASE("a loop that outlasts a bare fork keeps its threads, even if they seem slower") {
  ParallelAccount account;
  CHECK(total(account, 60'000, 50'000) > int64_t{59'800} * kRuns);
}

TEST_CASE("a loop that has grown gets its threads back") {
  ParallelAccount account;
  total(account, 6000, 500);
  CHECK(total(account, 100'000'000, 400'000'000) == int64_t{100'000'000} * (kRuns + 3));
}

TEST_CASE("one run that was held up does not end the gains") {
  ParallelAccount account;
  account.note_fork(6000, kThreads);
  account.note_run_alone(100'000'000, kThreads);
  CHECK(total(account, 6000, 500) < int64_t{520} * kRuns);
}

TEST_CASE("a loop that is now and then very long keeps its threads") {
  ParallelAccount account;
  int long_runs_alone = 0;
  for (int run = 1; run <= kRuns; ++run) {
    const bool is_long = run % 200 == 0;
    if (account.should_run_alone(kThreads)) {
      account.note_run_alone(is_long ? 40'000'000 : 500, kThreads);
      long_runs_alone += is_long ? 1 : 0;
    } else {
      account.note_fork(is_long ? 10'000'000 : 6000, kThreads);
    }
  }
  CHECK(long_runs_alone <= 5);
}

TEST_CASE("a closed account places no bet") {
  ParallelAccount account;
  account.close();
  CHECK(total(account, 6000, 500) == int64_t{6000} * kRuns);
}

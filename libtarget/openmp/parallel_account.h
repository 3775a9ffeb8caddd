#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace libtarget::openmp {

/// Decides whether one parallel loop, at one size, is worth its threads.
///
/// Running it on the caller alone is a bet, which is placed only while the account could pay for
/// the worst outcome: as long as all threads took together. Each fork adds a trifle, and each bet
/// its gain or its loss. So a loop that never gains loses no more than those trifles, and one that
/// has grown long runs alone once more at most. Times are ticks of the time-stamp counter.
class ParallelAccount {
public:
  bool should_run_alone(int threads) const {
    return !is_closed_ && doubted_loss_ == 0 && fork_ticks_ != 0 &&
           credit_ >= fork_ticks_ * threads;
  }

  void note_fork(int64_t ticks, int threads) {
    if (doubted_loss_ != 0 && ticks * threads * 2 >= doubted_loss_) {
      add(-doubted_loss_);
      fork_ticks_ = ticks;
    }
    doubted_loss_ = 0;
    // Close to the least of the recent times, since a fork is often held up but never hurried.
    fork_ticks_ = fork_ticks_ == 0 ? ticks : std::min(ticks, fork_ticks_ + fork_ticks_ / 8);
    // Before the first loss, a short loop gets its try within a few dozen forks.
    const int64_t advance = has_lost_ ? 0 : std::min(fork_ticks_, kLongFork) / 8;
    add(kAllowancePerThread * threads + advance);
  }

  void note_run_alone(int64_t ticks, int threads) {
    // Only the cost of a bare fork counts as saved. A longer loop that ran alone would pull its
    // data out of the other cores' caches, and so slow the forks that it is compared with.
    const int64_t saved = std::min<int64_t>(
        fork_ticks_, kForkPerLevel * std::bit_width(static_cast<unsigned>(threads)));
    // A long run may only have lost its processor. It is charged in full if the next fork is long
    // too, or once there have been several.
    const int64_t loss = std::min(ticks - saved, largest_loss_);
    doubted_loss_ = ticks - saved - loss;
    if (doubted_loss_ != 0)
      largest_loss_ *= 8;
    has_lost_ |= loss > 0;
    add(-loss);
  }

  /// No more bets.
  void close() { is_closed_ = true; }

private:
  static constexpr int64_t kAllowancePerThread = 64;
  static constexpr int64_t kForkPerLevel = 3000; ///< Of a tree that wakes the threads.
  static constexpr int64_t kLongFork = 100'000;
  // A few time slices: losing one does not end a run of gains, but a loop that has grown does.
  static constexpr int64_t kMostCredit = 30'000'000;

  void add(int64_t ticks) { credit_ = std::min(credit_ + ticks, kMostCredit); }

  int64_t fork_ticks_ = 0;
  int64_t credit_ = 0;
  int64_t largest_loss_ = 30'000;
  int64_t doubted_loss_ = 0;
  bool has_lost_ = false;
  bool is_closed_ = false;
};

} // namespace libtarget::openmp

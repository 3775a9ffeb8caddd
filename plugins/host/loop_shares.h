#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

namespace libtarget::host {

/// Divides [0, count) into one share for each thread, to be taken piece by piece.
///
/// A thread that begins with the same share in every launch finds that share's data in its cache.
/// It then goes on to the other shares, so a thread that is late or slow holds nobody up.
class LoopShares {
public:
  /// Any further threads begin with a share that another has too.
  static constexpr unsigned kMostShares = 64;

  struct alignas(64) Share {
    std::atomic<uint64_t> next;
    uint64_t end;
  };

  /// `storage` has one element for each share, and at most kMostShares.
  LoopShares(std::span<Share> storage, uint64_t count, unsigned threads)
      : shares_(storage), piece_(std::max<uint64_t>(1, count / (kPiecesPerThread * threads))) {
    const uint64_t least = count / shares_.size();
    const uint64_t longer_shares = count % shares_.size();
    uint64_t first = 0;
    for (size_t i = 0; i < shares_.size(); ++i) {
      shares_[i].next.store(first, std::memory_order_relaxed);
      shares_[i].end = first += least + (i < longer_shares ? 1 : 0);
    }
  }

  /// The share for a thread to begin with: `wanted`, unless that is taken. One caller at a time.
  unsigned claim(unsigned wanted) {
    if (unclaimed_ == 0)
      unclaimed_ = ~uint64_t{0} >> (kMostShares - shares_.size());
    const unsigned share = (unclaimed_ >> wanted & 1U) != 0 ? wanted : std::countr_zero(unclaimed_);
    unclaimed_ &= ~(uint64_t{1} << share);
    return share;
  }

  bool has_pieces() const { return std::ranges::any_of(shares_, is_open); }

  /// Calls `body(first, last)` on pieces until none is left to take.
  template <typename Body> void take_pieces(unsigned own_share, const Body &body) {
    for (const std::span<Share> part : {shares_.subspan(own_share), shares_.first(own_share)})
      for (Share &share : part)
        while (is_open(share))
          if (const uint64_t first = share.next.fetch_add(piece_, std::memory_order_relaxed);
              first < share.end)
            body(first, std::min(first + piece_, share.end));
  }

private:
  // Enough pieces to even out threads that start late or run slowly, few enough to stream memory.
  static constexpr uint64_t kPiecesPerThread = 8;

  static bool is_open(const Share &share) {
    return share.next.load(std::memory_order_relaxed) < share.end;
  }

  std::span<Share> shares_;
  uint64_t piece_;
  uint64_t unclaimed_ = 0; ///< A bit for each share.
};

} // namespace libtarget::host

#pragma once

#include "gpu/context.h"
#include "support/scratch_vector.h"

#include <array>

namespace libtarget::gpu {

/// Gathers one stream's small copies between pageable host memory and the device, and sends them
/// through pinned memory. Copies that touch on the device become one driver call, and so do copies
/// of one size at one stride, which is what attaching the pointers in an array of structs makes.
///
/// The pinned buffer has two halves, each used again only once the device has finished with it.
class Staging {
public:
  static constexpr size_t kLargestCopy = size_t{32} << 10U;

  Staging(Context &context, NativeStream *stream) : context_(context), stream_(stream) {}

  /// Whether a copy can join those that are held.
  bool has_room(tgt_copy_direction direction, size_t bytes) const {
    return held_.empty() || (direction == direction_ && held_bytes_ + bytes <= kHalfBytes);
  }
  void hold(tgt_copy_direction direction, void *host, uintptr_t device, size_t bytes);
  /// Puts the held copies on the stream. After a failure, they are dropped.
  Status flush() { return held_.empty() ? Status() : send_held(); }
  /// The stream is idle. If all went well, what it has fetched now goes to its place on the host.
  void settle(bool delivers);

private:
  static constexpr size_t kHalfBytes = 2 * kLargestCopy;

  struct Piece {
    void *host;
    uintptr_t device;
    uint32_t bytes;
    uint32_t offset; ///< In the half, once it has a place there.
  };
  /// Device memory that one plain copy covers.
  struct Span {
    uintptr_t device;
    uint32_t bytes;
    uint32_t offset;
    uintptr_t allocation; ///< 0 if it is not ours, and so of unknown extent.
  };
  struct Half {
    OwnedEvent done;
    bool is_in_flight = false;
    ScratchVector<Piece> fetched;
  };

  Status send_held();
  Status make_room();
  void lay_out();
  size_t count_rows(std::span<const Span> spans) const;
  Status send(std::span<const Span> rows);
  void empty_half(size_t index, bool delivers);
  std::byte *place(size_t half, uint32_t offset) const {
    return static_cast<std::byte *>(buffer_.get()) + half * kHalfBytes + offset;
  }

  Context &context_;
  NativeStream *const stream_;

  tgt_copy_direction direction_ = TGT_COPY_TO_DEVICE;
  ScratchVector<Piece> held_;
  size_t held_bytes_ = 0;
  ScratchVector<Piece *> by_address_;
  ScratchVector<Span> spans_;

  OwnedMemory buffer_;
  std::array<Half, 2> halves_;
  size_t current_ = 0;
  uint32_t used_bytes_ = 0;
};

} // namespace libtarget::gpu

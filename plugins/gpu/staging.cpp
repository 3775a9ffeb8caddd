#include "gpu/staging.h"

#include <algorithm>

namespace libtarget::gpu {

void Staging::hold(tgt_copy_direction direction, void *host, uintptr_t device, size_t bytes) {
  held_.push_back({host, device, static_cast<uint32_t>(bytes)});
  held_bytes_ += bytes;
  direction_ = direction;
}

Status Staging::send_held() {
  Status status = unless_heap_is_full([&] {
    TGT_TRY(make_room());
    lay_out();
    halves_[current_].fetched.reserve(halves_[current_].fetched.size() +
                                      (direction_ == TGT_COPY_TO_HOST ? held_.size() : 0));
    return Status();
  });
  if (status.ok()) {
    // In the order given, so that the later of two overlapping copies wins.
    for (const Piece &piece : held_) {
      if (direction_ == TGT_COPY_TO_DEVICE)
        std::memcpy(place(current_, piece.offset), piece.host, piece.bytes);
      else
        halves_[current_].fetched.push_back(piece);
    }
  }
  for (std::span<const Span> rest(spans_.data(), spans_.size()); status.ok() && !rest.empty();) {
    const size_t rows = count_rows(rest);
    status = send(rest.first(rows));
    rest = rest.subspan(rows);
  }
  held_.clear();
  held_bytes_ = 0;
  return status;
}

Status Staging::make_room() {
  if (!buffer_) {
    TGT_TRY_VALUE(buffer, allocate_owned(context_, TGT_MEMORY_PINNED, 2 * kHalfBytes));
    buffer_ = std::move(buffer);
  }
  if (used_bytes_ + held_bytes_ <= kHalfBytes)
    return {};

  Half &full = halves_[current_];
  if (!full.done) {
    TGT_TRY_VALUE(event, create_event(context_));
    full.done = std::move(event);
  }
  TGT_TRY(context_.call_fast(&Driver::record, stream_, full.done.get()));
  full.is_in_flight = true;
  const size_t next = 1 - current_;
  if (halves_[next].is_in_flight)
    TGT_TRY(context_.wait(&Driver::wait_event, halves_[next].done.get()));
  empty_half(next, true);
  current_ = next;
  used_bytes_ = 0;
  return {};
}

void Staging::lay_out() {
  by_address_.clear();
  for (Piece &piece : held_)
    by_address_.push_back(&piece);
  if (!std::ranges::is_sorted(by_address_, {}, &Piece::device))
    std::ranges::sort(by_address_, {}, &Piece::device);

  // A download may fetch what lies between its pieces: a page costs less than a driver call.
  constexpr size_t kLargestGap = 4096;
  size_t spare_bytes = direction_ == TGT_COPY_TO_HOST ? kHalfBytes - used_bytes_ - held_bytes_ : 0;
  // A driver refuses a copy that runs from one allocation into the next.
  Allocation allocation;
  spans_.clear();
  for (Piece *piece : by_address_) {
    if (held_.size() > 1 && !allocation.contains(piece->device))
      allocation = context_.platform().addresses().find(piece->device);
    const uintptr_t end = spans_.empty() ? 0 : spans_.back().device + spans_.back().bytes;
    const size_t gap = piece->device - std::min(end, piece->device);
    const bool joins = allocation.begin != 0 && !spans_.empty() &&
                       allocation.begin == spans_.back().allocation &&
                       gap <= std::min(spare_bytes, kLargestGap);
    if (joins)
      spare_bytes -= gap;
    else if (piece->device >= end)
      spans_.push_back({piece->device, 0, used_bytes_, allocation.begin});
    Span &span = spans_.back();
    const auto start = static_cast<uint32_t>(piece->device - span.device);
    piece->offset = span.offset + start;
    span.bytes = std::max(span.bytes, start + piece->bytes);
    used_bytes_ = span.offset + span.bytes;
  }
}

size_t Staging::count_rows(std::span<const Span> spans) const {
  const Span &first = spans.front();
  const size_t pitch = spans.size() > 1 ? spans[1].device - first.device : 0;
  if (first.allocation == 0 || pitch > context_.description().max_pitch)
    return 1;
  size_t count = 1;
  while (count < spans.size() && spans[count].bytes == first.bytes &&
         spans[count].allocation == first.allocation &&
         spans[count].device == first.device + count * pitch)
    ++count;
  return count;
}

Status Staging::send(std::span<const Span> rows) {
  const Span &first = rows.front();
  struct Side {
    void *address;
    size_t pitch;
  };
  Side from{place(current_, first.offset), first.bytes};
  Side to{as<void *>(first.device), rows.size() > 1 ? rows[1].device - first.device : 0};
  if (direction_ == TGT_COPY_TO_HOST)
    std::swap(from, to);
  if (rows.size() == 1)
    return context_.call_fast(&Driver::copy, stream_, direction_, to.address, from.address,
                              first.bytes);
  return context_.call_fast(&Driver::copy_rows, stream_,
                            tgt_row_copy{sizeof(tgt_row_copy), direction_, to.address, to.pitch,
                                         from.address, from.pitch, first.bytes, rows.size()});
}

void Staging::empty_half(size_t index, bool delivers) {
  Half &half = halves_[index];
  for (const Piece &piece : std::span(half.fetched.data(), delivers ? half.fetched.size() : 0))
    std::memcpy(piece.host, place(index, piece.offset), piece.bytes);
  half.fetched.clear();
  half.is_in_flight = false;
}

void Staging::settle(bool delivers) {
  empty_half(1 - current_, delivers);
  empty_half(current_, delivers);
  used_bytes_ = 0;
}

} // namespace libtarget::gpu

#include "openmp/private_copies.h"

#include "mapping/messages.h"

namespace libtarget::openmp {

Result<void *> make_private_copy(Queue queue, const MapItem &item, void *pointee,
                                 ScratchVector<Block> &blocks) {
  // With kMapAttach the item is a pointer or a descriptor at `base`, and `begin` is its target.
  const bool is_pointer = item.has(kMapAttach);
  const MapItem source{item.base, is_pointer ? item.base : item.begin, item.size, 0, item.name};
  TGT_TRY(check_size(source));
  const Range range = source.range();
  if (range.empty())
    return item.base;

  const size_t alignment = alignment_to_keep(source.origin(), range.begin);
  const size_t padding = range.begin & (alignment - 1);
  Result<Block> block = queue.device->pool().allocate(padding + range.size(), alignment);
  if (!block.ok())
    return block.take_status().within(fmt::format("cannot make a private copy of {} on {}",
                                                  describe_range(item.name, range),
                                                  queue.device->label()));
  blocks.push_back(*block);

  auto *copy = reinterpret_cast<void *>(block->address + padding);
  if (item.has(kMapTo) || is_pointer)
    TGT_TRY(queue.copy(TGT_COPY_TO_DEVICE, copy, source.begin, range.size()));
  if (is_pointer) {
    TGT_TRY(queue.copy(TGT_COPY_TO_DEVICE, copy, &pointee, std::min(sizeof pointee, range.size())));
    TGT_TRY(queue.wait());
  }
  return reinterpret_cast<void *>(block->address + padding - (range.begin - source.origin()));
}

} // namespace libtarget::openmp

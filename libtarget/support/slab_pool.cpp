#include "support/slab_pool.h"

#include <sys/mman.h>

namespace libtarget {

SlabPool::~SlabPool() {
  while (full_)
    move(*full_, full_, open_);
  while (open_)
    remove_slab(*open_);
}

void SlabPool::unlink(Slab &slab, Slab *&list) {
  (slab.previous ? slab.previous->next : list) = slab.next;
  if (slab.next)
    slab.next->previous = slab.previous;
}

void SlabPool::move(Slab &slab, Slab *&from, Slab *&to) {
  unlink(slab, from);
  slab.previous = nullptr;
  slab.next = to;
  if (to)
    to->previous = &slab;
  to = &slab;
}

void SlabPool::add_slab() {
  auto *bytes = static_cast<std::byte *>(operator new(kSlabBytes, std::align_val_t{kSlabBytes}));
  // A huge page is resident at once, which only a large pool can afford before it is full.
  constexpr size_t kSlabsOnSmallPages = 3;
  constexpr int kCollapse = 25; // MADV_COLLAPSE, from Linux 6.1.
  madvise(bytes, kSlabBytes, slab_count_++ < kSlabsOnSmallPages ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  if (Slab *filled = open_ ? open_ : full_) {
    madvise(filled, kSlabBytes, MADV_HUGEPAGE);
    madvise(filled, kSlabBytes, kCollapse);
  }
  const size_t capacity = (kSlabBytes - sizeof(Slab)) / object_bytes_;
  Slab *alone = new (bytes)
      Slab{.untouched = bytes + sizeof(Slab), .vacancies = capacity, .capacity = capacity};
  move(*alone, alone, open_);
}

void SlabPool::remove_slab(Slab &slab) {
  unlink(slab, open_);
  --slab_count_;
  // malloc may keep a block of this size, and with it the pages.
  madvise(&slab, kSlabBytes, MADV_DONTNEED);
  operator delete(&slab, std::align_val_t{kSlabBytes});
}

} // namespace libtarget

// Most regions that map anything afresh map a few scalars or small arrays. Where the host can reach
// the device's memory, copying those under the lock takes a third of the time of planning it.
#include "mapping/region.h"

namespace libtarget {
namespace {

// Together these keep the lock for a few microseconds at most.
constexpr size_t kMostItems = 32;
constexpr size_t kMostBytes = 4096;

bool is_small_and_unshared(const Mapping &mapping) {
  return mapping.holds == 1 && !mapping.attachments && mapping.host.size() <= kMostBytes &&
         mapping.host.begin >= kNullPageEnd && MemoryPool::is_small(mapping.block);
}

/// Whether one of the mappings that the region has made, which no lookup finds, passes the test.
template <typename Test> bool any_new(std::span<Mapping *const> placed, Test test) {
  for (const Mapping *mapping : placed) {
    if (mapping && !mapping->is_listed && test(*mapping))
      return true;
  }
  return false;
}

bool meets_new(std::span<Mapping *const> placed, Range range) {
  return any_new(placed, [&](const Mapping &each) { return each.host.overlaps(range); });
}

} // namespace

inline bool Region::may_be_small() const {
  return construct_.items.count <= kMostItems && !construct_.stream && !ledger_.is_unified() &&
         ledger_.device().is_addressable() && !Observer::any();
}

Mapping *Region::make_small_mapping(const MapItem &item) {
  const Range range = item.range();
  if (static_cast<uint64_t>(item.size) > kMostBytes || range.begin < kNullPageEnd ||
      range.end < range.begin)
    return nullptr;
  const auto origin = reinterpret_cast<uintptr_t>(item.base);
  const size_t alignment = alignment_to_keep(origin, range.begin);
  const size_t padding = range.begin & (alignment - 1);
  const Block block = ledger_.device().pool().take_in_stock(padding + range.size(), alignment);
  if (block.address == 0)
    return nullptr;

  Mapping &mapping = ledger_.make(range);
  mapping.device = block.address + padding;
  mapping.origin = origin;
  mapping.block = block;
  return &mapping;
}

[[gnu::always_inline]] inline Mapping *Region::map_small_item(const MapItem &item,
                                                              Mapping *&shelf_place) {
  const Range range = item.range();
  Mapping *mapping = shelf_place;
  if (mapping && mapping->host.begin == range.begin && mapping->host.end == range.end &&
      mapping->origin == reinterpret_cast<uintptr_t>(item.base))
    shelf_place = nullptr;
  else if (mapping = make_small_mapping(item); !mapping)
    return nullptr;
  mapping->name = item.name;
  mapping->site = construct_.site;
  if (item.has(kMapTo))
    std::memcpy(reinterpret_cast<void *>(mapping->device), item.begin, range.size());
  return mapping;
}

[[gnu::always_inline]] inline void Region::shelve(Mapping &mapping, size_t index) {
  if (Mapping *older = std::exchange(ledger_.shelf_place(construct_.items, index), &mapping))
    ledger_.discard_shelved(*older);
}

[[gnu::always_inline]] inline bool Region::place_small_data(size_t &placed_count,
                                                            bool &has_pointers) {
  const uint64_t generation = ledger_.generation();
  const MapList items = construct_.items;
  workspace_.placed.resize(items.count);
  Mapping **const placed = workspace_.placed.data();
  for (size_t &i = placed_count; i < items.count; ++i) {
    const MapItem item = items[i];
    placed[i] = nullptr;
    if (item.has(kMapAlways | kMapLookup | kMapPointerAndObject | kMapPresent))
      return false;
    if (!item.is_data() || item.size == 0) {
      has_pointers |= item.is_data() || item.has(kMapAttach);
      continue;
    }
    Mapping *mapping = look_up(item, workspace_.memo_of(items, i), generation);
    if (mapping ? mapping->is_busy || item.size < 0 || !mapping->host.contains(item.range())
                : meets_new({placed, i}, item.range()))
      return false;
    placed[i] = mapping ? mapping : map_small_item(item, ledger_.shelf_place(items, i));
    if (!placed[i])
      return false;
  }
  return true;
}

bool Region::place_small_pointers() {
  const MapList items = construct_.items;
  const RangeIndex &index = ledger_.index();
  for (size_t i = 0; i < items.count; ++i) {
    const MapItem item = items[i];
    if (item.has(kMapAttach) && (item.has(kMapPrivate) || index.containing(item.pointer_range()) ||
                                 meets_new(workspace_.placed, item.pointer_range())))
      return false;
    if (!item.is_data() || item.size != 0)
      continue;
    const uintptr_t address = item.range().begin;
    Mapping *mapping = index.match_pointer(address);
    if ((mapping && mapping->is_busy) ||
        any_new(workspace_.placed, [&](const Mapping &each) { return each.extends_to(address); }))
      return false;
    workspace_.placed[i] = mapping;
  }
  return true;
}

inline bool Region::enter_small() {
  size_t placed_count = 0;
  bool has_pointers = false;
  if (!place_small_data(placed_count, has_pointers) || (has_pointers && !place_small_pointers())) {
    for (size_t i = 0; i < placed_count; ++i) {
      if (Mapping *mapping = workspace_.placed[i]; mapping && !mapping->is_listed)
        shelve(*mapping, i);
    }
    return false;
  }
  for (Mapping *mapping : workspace_.placed) {
    if (mapping)
      ++mapping->holds;
  }
  workspace_.has_counted_holds = true;
  ledger_.defer_listing(workspace_);
  return true;
}

inline bool Region::exit_small(bool copies_back) {
  const MapList items = construct_.items;
  Mapping **const placed = workspace_.placed.data();
  if (workspace_.placed.size() != items.count)
    return false;
  for (size_t i = 0; i < items.count; ++i) {
    const Mapping *mapping = placed[i];
    if (mapping && mapping->is_listed &&
        (mapping->users != 0 || (items.flags[i] & kMapAlways) != 0 ||
         (mapping->depends_on_holds() && !is_small_and_unshared(*mapping))))
      return false;
  }

  ledger_.cancel_listing(workspace_);
  for (size_t i = 0; i < items.count; ++i) {
    Mapping *mapping = placed[i];
    if (!mapping || --mapping->holds != 0 || !mapping->depends_on_holds())
      continue;
    if (const MapItem item = items[i]; copies_back && item.has(kMapFrom) && item.is_data()) {
      if (const Range range = item.range().intersection(mapping->host); !range.empty())
        std::memcpy(reinterpret_cast<void *>(range.begin),
                    reinterpret_cast<void *>(mapping->translate(range.begin)), range.size());
    }
    if (mapping->is_listed)
      ledger_.unlist(*mapping);
    shelve(*mapping, i);
  }
  workspace_.has_counted_holds = false;
  return true;
}

Status Region::enter_and_change(Lock &lock) {
  ledger_.begin_change(lock);
  if (may_be_small() && enter_small())
    return {};
  return enter_construct(ledger_, workspace_, construct_, Scope::kRegion, lock);
}

Status Region::exit_and_change(bool copies_back) {
  Lock lock = ledger_.lock();
  ledger_.begin_change(lock);
  if (may_be_small() && exit_small(copies_back))
    return {};
  ledger_.list_deferred();
  return exit_region(ledger_, workspace_, construct_, copies_back, lock);
}

} // namespace libtarget

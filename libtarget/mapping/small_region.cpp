// Most regions that map anything afresh map a few scalars or small arrays. Where the host can reach
// the device's memory, copying those under the lock takes a third of the time of planning it.
#include "mapping/region.h"

namespace libtarget {
namespace {

// Together these keep the lock for a few microseconds at most.
constexpr size_t kMostItems = 32;
constexpr size_t kMostBytes = 4096;

bool is_small_and_unshared(const Mapping &mapping, const MemoryPool &pool) {
  return mapping.holds == 1 && mapping.references == 0 && !mapping.attachments &&
         mapping.host.size() <= kMostBytes && mapping.host.begin >= kNullPageEnd &&
         pool.is_small(mapping.block);
}

} // namespace

bool Region::may_be_small() const {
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

  Mapping &mapping = ledger_.insert(range);
  mapping.device = block.address + padding;
  mapping.origin = origin;
  mapping.block = block;
  return &mapping;
}

inline Mapping *&Region::shelf_place(size_t index) {
  // A compiler lays the constructs' flags end to end, so neighbours get different places.
  const auto flag = reinterpret_cast<uintptr_t>(construct_.items.flags + index);
  return ledger_.shelf()[flag / sizeof(uint64_t) % ledger_.shelf().size()];
}

[[gnu::always_inline]] inline Mapping *Region::map_small_item(const MapItem &item, size_t index) {
  const Range range = item.range();
  Mapping *&place = shelf_place(index);
  Mapping *mapping = place;
  if (mapping && mapping->host.begin == range.begin && mapping->host.end == range.end &&
      mapping->origin == reinterpret_cast<uintptr_t>(item.base)) {
    place = nullptr;
    ledger_.list(*mapping);
  } else if (mapping = make_small_mapping(item); !mapping) {
    return nullptr;
  }
  mapping->name = item.name;
  mapping->site = construct_.site;
  if (item.has(kMapTo))
    std::memcpy(reinterpret_cast<void *>(mapping->device), item.begin, range.size());
  return mapping;
}

[[gnu::always_inline]] inline void Region::shelve(Mapping &mapping, size_t index) {
  ledger_.unlist(mapping);
  if (Mapping *older = std::exchange(shelf_place(index), &mapping)) {
    ledger_.device().pool().restock(older->block);
    ledger_.recycle(*older);
  }
}

bool Region::enter_small() {
  const MapList items = construct_.items;
  const RangeIndex &index = ledger_.index();
  workspace_.placed.resize(items.count);
  Mapping **const placed = workspace_.placed.data();

  // A mapping that this call made is told by having no count yet.
  const auto is_new = [](const Mapping &mapping) {
    return mapping.holds + mapping.references + mapping.users == 0 &&
           mapping.owner == Mapping::Owner::kReferences;
  };
  const auto give_up = [&](size_t placed_count) {
    for (size_t i = 0; i < placed_count; ++i) {
      if (placed[i] && is_new(*placed[i]))
        shelve(*placed[i], i);
    }
    return false;
  };

  bool has_pointers = false;
  for (size_t i = 0; i < items.count; ++i) {
    const MapItem item = items[i];
    placed[i] = nullptr;
    if (item.has(kMapAlways | kMapLookup | kMapPointerAndObject | kMapPresent))
      return give_up(i);
    if (!item.is_data() || item.size == 0) {
      has_pointers |= item.is_data() || item.has(kMapAttach);
      continue;
    }
    Mapping *mapping = index.first_overlap(item.range());
    if (mapping && (mapping->is_busy || item.size < 0 || !mapping->host.contains(item.range()) ||
                    is_new(*mapping)))
      return give_up(i);
    placed[i] = mapping ? mapping : map_small_item(item, i);
    if (!placed[i])
      return give_up(i);
  }

  for (size_t i = 0; has_pointers && i < items.count; ++i) {
    const MapItem item = items[i];
    if (item.has(kMapAttach) && (item.has(kMapPrivate) || index.containing(item.pointer_range())))
      return give_up(items.count);
    if (!item.is_data() || item.size != 0)
      continue;
    Mapping *mapping = index.match_pointer(item.range().begin);
    if (mapping && (mapping->is_busy || is_new(*mapping)))
      return give_up(items.count);
    placed[i] = mapping;
  }

  for (Mapping *mapping : workspace_.placed) {
    if (mapping)
      ++mapping->holds;
  }
  workspace_.has_counted_holds = true;
  return true;
}

bool Region::exit_small(bool copies_back) {
  const MapList items = construct_.items;
  Mapping **const placed = workspace_.placed.data();
  if (workspace_.placed.size() != items.count)
    return false;
  for (size_t i = 0; i < items.count; ++i) {
    const Mapping *mapping = placed[i];
    if (mapping && (mapping->users != 0 || (items.flags[i] & kMapAlways) != 0 ||
                    (mapping->references == 0 && mapping->owner == Mapping::Owner::kReferences &&
                     !is_small_and_unshared(*mapping, ledger_.device().pool()))))
      return false;
  }

  for (size_t i = 0; i < items.count; ++i) {
    Mapping *mapping = placed[i];
    if (!mapping || --mapping->holds != 0 || mapping->references != 0 ||
        mapping->owner != Mapping::Owner::kReferences)
      continue;
    const MapItem item = items[i];
    const Range range = item.range().intersection(mapping->host);
    if (copies_back && item.has(kMapFrom) && item.is_data() && !range.empty())
      std::memcpy(reinterpret_cast<void *>(range.begin),
                  reinterpret_cast<void *>(mapping->translate(range.begin)), range.size());
    shelve(*mapping, i);
  }
  workspace_.has_counted_holds = false;
  return true;
}

} // namespace libtarget

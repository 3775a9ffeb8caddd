#include "mapping/region.h"

namespace libtarget {
namespace {

constexpr uint64_t kNeedsACloserLook =
    kMapAlways | kMapLookup | kMapPrivate | kMapAttach | kMapLiteral | kMapPointerAndObject;

Mapping *look_up(const RangeIndex &index, const MapItem &item) {
  return item.size == 0 ? index.match_pointer(item.range().begin)
                        : index.first_overlap(item.range());
}

} // namespace

bool Region::find_resident() {
  if (Observer::any()) [[unlikely]]
    return false;
  // A copy, which no store below can be thought to change.
  const MapList items = construct_.items;
  workspace_.placed.resize(items.count);
  // A compiler lays the constructs' flags end to end, so neighbours get different memos.
  const size_t first_memo = reinterpret_cast<uintptr_t>(items.flags) / sizeof *items.flags;
  const uint64_t generation = ledger_.generation();
  Workspace &workspace = workspace_;

  for (size_t i = 0; i < items.count; ++i) {
    const uint64_t flags = items.flags[i];
    Workspace::Memo &memo = workspace.memos[(first_memo + i) % workspace.memos.size()];
    // With nothing new, kMapAttach attaches nothing.
    if (flags == kMapAttach) {
      workspace.placed[i] = nullptr;
    } else if (memo.begin == items.begins[i] && memo.size == items.sizes[i] &&
               memo.generation == generation && (flags & kNeedsACloserLook) == 0) {
      workspace.placed[i] = memo.mapping;
      if (memo.mapping->is_busy)
        return false;
    } else if (!find_resident_item(i, memo)) {
      return false;
    }
  }
  return true;
}

inline bool Region::find_resident_item(size_t index, Workspace::Memo &memo) {
  const MapItem item = construct_.items[index];
  workspace_.placed[index] = nullptr;
  if (item.has(kMapAlways | kMapLookup) || (item.has(kMapPrivate) && item.has(kMapAttach)))
    return false;
  if (!item.is_data() && !item.is_capture())
    return true;

  const bool is_known =
      memo.begin == item.begin && memo.size == item.size && memo.generation == ledger_.generation();
  Mapping *mapping = is_known ? memo.mapping : look_up(ledger_.index(), item);
  const bool is_resident =
      mapping ? !mapping->is_busy && (item.size == 0 || mapping->host.contains(item.range()))
              : !item.has(kMapPresent | kMapClose) && (item.size == 0 || ledger_.is_unified());
  if (!is_resident || item.size < 0)
    return false;
  if (mapping)
    memo = {item.begin, item.size, ledger_.generation(), mapping};
  workspace_.placed[index] = mapping;
  return !item.has(kMapPointerAndObject) || is_attached(item, mapping);
}

bool Region::is_attached(const MapItem &item, const Mapping *pointee) {
  Mapping *holder = ledger_.index().containing(item.pointer_range());
  if (!holder)
    return ledger_.is_unified() || item.is_capture();
  workspace_.placed.push_back(holder);
  return !holder->is_busy && (!pointee || holder->is_attached(item.pointer_range().begin,
                                                              pointee->translate(item.origin())));
}

Status Region::enter_without_lease() {
  Lock lock = ledger_.lock();
  if (ledger_.is_forking() || !find_resident())
    return enter_and_change(std::move(lock));
  ledger_.grant_lease(workspace_);
  return {};
}

} // namespace libtarget

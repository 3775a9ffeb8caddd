#include "mapping/region.h"

namespace libtarget {
namespace {

Mapping *look_up(const RangeIndex &index, const MapItem &item) {
  return item.size == 0 ? index.match_pointer(item.range().begin)
                        : index.first_overlap(item.range());
}

} // namespace

bool Region::find_resident() {
  if (Observer::any()) [[unlikely]]
    return false;
  const MapList &items = construct_.items;
  workspace_.placed.resize(items.count);
  // A compiler lays the constructs' flags end to end, so neighbours get different memos.
  const size_t first_memo = reinterpret_cast<uintptr_t>(items.flags) / sizeof *items.flags;
  const uint64_t generation = ledger_.generation();

  for (size_t i = 0; i < items.count; ++i) {
    const MapItem item{items.bases[i], items.begins[i], items.sizes[i], items.flags[i]};
    if (item.has(kMapAlways | kMapLookup) || (item.has(kMapPrivate) && item.has(kMapAttach)))
      return false;
    // With nothing new, kMapAttach attaches nothing.
    if (!item.is_data() && !item.is_capture()) {
      workspace_.placed[i] = nullptr;
      continue;
    }

    Workspace::Memo &memo = workspace_.memos[(first_memo + i) % workspace_.memos.size()];
    if (memo.begin != item.begin || memo.size != item.size || memo.generation != generation)
      memo = {item.begin, item.size, generation, look_up(ledger_.index(), item)};
    Mapping *mapping = workspace_.placed[i] = memo.mapping;
    const bool is_resident =
        mapping ? !mapping->is_busy && (item.size == 0 || mapping->host.contains(item.range()))
                : !item.has(kMapPresent | kMapClose) && (item.size == 0 || ledger_.is_unified());
    if (!is_resident || item.size < 0 ||
        (item.has(kMapPointerAndObject) && !is_attached(item, mapping)))
      return false;
  }
  return true;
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

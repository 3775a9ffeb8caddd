#include "mapping/region.h"

namespace libtarget {
namespace {

constexpr uint64_t kNeedsACloserLook =
    kMapAlways | kMapLookup | kMapPrivate | kMapAttach | kMapLiteral | kMapPointerAndObject;

} // namespace

bool Region::find_resident() {
  if (Observer::any()) [[unlikely]]
    return false;
  const uint64_t generation = ledger_.generation();
  // A copy, which no store below can be thought to change.
  const MapList items = construct_.items;
  workspace_.placed.resize(items.count);
  Workspace &workspace = workspace_;

  for (size_t i = 0; i < items.count; ++i) {
    const uint64_t flags = items.flags[i];
    Workspace::Memo &memo = workspace.memo_of(items, i);
    // With nothing new, kMapAttach attaches nothing.
    if (flags == kMapAttach) {
      workspace.placed[i] = nullptr;
    } else if (memo.begin == items.begins[i] && memo.size == items.sizes[i] &&
               memo.generation == generation && (flags & kNeedsACloserLook) == 0) {
      workspace.placed[i] = memo.mapping;
      if (!memo.mapping || memo.mapping->is_busy)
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

  Mapping *mapping = look_up(item, memo, ledger_.generation());
  const bool is_resident =
      mapping ? !mapping->is_busy && (item.size == 0 || mapping->host.contains(item.range()))
              : !item.has(kMapPresent | kMapClose) && (item.size == 0 || ledger_.is_unified());
  if (!is_resident || item.size < 0)
    return false;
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

bool Region::data_outlasts() {
  const auto all_outlast = [&] {
    return std::ranges::all_of(workspace_.placed, [](const Mapping *mapping) {
      return !mapping || !mapping->depends_on_holds();
    });
  };
  if (!try_replace(workspace_.lease, Lease::kPinning, Lease::kReading)) {
    const Lock lock = ledger_.lock();
    return all_outlast();
  }
  const bool outlasts = all_outlast();
  workspace_.lease.store(Lease::kPinning, std::memory_order_release);
  return outlasts;
}

Status Region::lock_and_enter() {
  Lock lock = ledger_.lock();
  return enter_and_change(lock);
}

Status Region::enter_without_lease() {
  Lock lock = ledger_.lock();
  if (ledger_.is_forking() || !find_resident())
    return enter_and_change(lock);
  ledger_.grant_lease(workspace_);
  return {};
}

} // namespace libtarget

#include "mapping_model.h"

#include "mapping/map_list.h"

#include <set>

namespace libtarget::test {
namespace {

bool has(const MappingModel::Item &item, uint64_t flags) { return (item.flags & flags) != 0; }

} // namespace

MappingModel::StoragePtr MappingModel::storage_at(size_t cell) const {
  for (const StoragePtr &storage : storages_) {
    if (storage->first <= cell && cell < storage->last)
      return storage;
  }
  return nullptr;
}

MappingModel::StoragePtr MappingModel::first_overlap(const Item &item) const {
  StoragePtr found = has(item, kMapAttach) ? nullptr : storage_at(item.first);
  for (size_t cell = item.first; !found && !has(item, kMapAttach) && cell < item.last; ++cell)
    found = storage_at(cell);
  return found;
}

bool MappingModel::extends(const Item &item) const {
  const StoragePtr found = first_overlap(item);
  return found && !has(item, kMapImplicit) &&
         (item.first < found->first || item.last > found->last);
}

void MappingModel::copy(const Item &item, const Storage &storage, bool to_device) {
  for (size_t i = std::max(item.first, storage.first); i < std::min(item.last, storage.last); ++i) {
    if (!is_attached[i])
      (to_device ? device : host)[i] = (to_device ? host : device)[i];
  }
}

bool MappingModel::enter(const Items &items, std::vector<StoragePtr> *held) {
  std::vector<StoragePtr> found;
  std::vector<std::pair<size_t, size_t>> absent;
  for (const Item &item : items) {
    found.push_back(first_overlap(item));
    if (extends(item) || (has(item, kMapPresent) && !found.back()))
      return false;
    if (!found.back() && !has(item, kMapAttach) && item.first < item.last)
      absent.emplace_back(item.first, item.last);
  }

  std::set<StoragePtr> made;
  std::ranges::sort(absent);
  for (const auto &[first, last] : absent) {
    if (const StoragePtr joined = storage_at(first))
      joined->last = std::max(joined->last, last);
    else
      made.insert(storages_.emplace_back(std::make_shared<Storage>(Storage{first, last})));
  }

  std::set<int *> counts;
  for (size_t i = 0; i < items.size(); ++i) {
    const StoragePtr storage = found[i] = found[i] ? found[i] : first_overlap(items[i]);
    if (!storage)
      continue;
    counts.insert(held || has(items[i], kMapHold) ? &storage->holds : &storage->references);
    if (has(items[i], kMapTo) && (made.contains(storage) || has(items[i], kMapAlways)))
      copy(items[i], *storage, true);
  }
  for (int *count : counts)
    ++*count;

  new_attachments.clear();
  for (const Item &item : items) {
    const StoragePtr holder = storage_at(item.first);
    const StoragePtr pointee = storage_at(item.last);
    if (has(item, kMapAttach) && holder && pointee &&
        (made.contains(holder) || made.contains(pointee) || has(item, kMapAlways))) {
      is_attached[item.first] = true;
      new_attachments.push_back(item);
    }
  }
  if (held)
    *held = found;
  return true;
}

void MappingModel::copy_back_and_remove(const Items &items, const std::vector<StoragePtr> &found) {
  const auto is_leaving = [](const StoragePtr &each) {
    return each->references + each->holds == 0;
  };
  for (size_t i = 0; i < items.size(); ++i) {
    if (found[i] && has(items[i], kMapFrom) && (is_leaving(found[i]) || has(items[i], kMapAlways)))
      copy(items[i], *found[i], false);
  }
  std::erase_if(storages_, is_leaving);
  for (size_t cell = 0; cell < device.size(); ++cell) {
    if (!storage_at(cell)) {
      device[cell] = std::nullopt;
      is_attached[cell] = false;
    }
  }
}

bool MappingModel::exit_data(const Items &items) {
  std::vector<StoragePtr> found;
  for (const Item &item : items) {
    found.push_back(first_overlap(item));
    if (has(item, kMapPresent) && (extends(item) || !found.back()))
      return false;
  }
  std::set<int *> counts;
  for (size_t i = 0; i < items.size(); ++i) {
    if (found[i])
      counts.insert(has(items[i], kMapHold) ? &found[i]->holds : &found[i]->references);
    if (found[i] && has(items[i], kMapDelete))
      found[i]->references = 0;
  }
  for (int *count : counts)
    *count = std::max(*count - 1, 0);
  copy_back_and_remove(items, found);
  return true;
}

void MappingModel::exit_region(const Items &items, const std::vector<StoragePtr> &held) {
  for (const StoragePtr &storage : std::set(held.begin(), held.end())) {
    if (storage)
      --storage->holds;
  }
  copy_back_and_remove(items, held);
}

bool MappingModel::update(const Items &items) {
  for (const Item &item : items) {
    if (has(item, kMapPresent) && (extends(item) || !first_overlap(item)))
      return false;
  }
  for (const Item &item : items) {
    if (const StoragePtr storage = first_overlap(item))
      copy(item, *storage, has(item, kMapTo));
  }
  return true;
}

} // namespace libtarget::test

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace libtarget::test {

/// The mapping rules of OpenMP 5.2 (5.8.3 and 5.9), as plainly as they can be written, over an
/// array of word-sized cells.
class MappingModel {
public:
  /// Undefined where nothing was copied.
  using Cell = std::optional<uintptr_t>;

  /// With kMapAttach, `first` is a pointer's cell and `last` the cell that it points at.
  struct Item {
    size_t first;
    size_t last; ///< One past the end.
    uint64_t flags;
  };
  using Items = std::vector<Item>;

  struct Storage {
    size_t first;
    size_t last;
    int references = 0;
    int holds = 0;
  };
  using StoragePtr = std::shared_ptr<Storage>;

  explicit MappingModel(size_t cells) : host(cells), device(cells), is_attached(cells) {}

  StoragePtr storage_at(size_t cell) const;

  /// Each gives false, and changes nothing, if the construct is an error. A region passes `held`.
  bool enter(const Items &items, std::vector<StoragePtr> *held);
  bool exit_data(const Items &items);
  void exit_region(const Items &items, const std::vector<StoragePtr> &held);
  bool update(const Items &items);

  std::vector<Cell> host;
  std::vector<Cell> device;
  std::vector<bool> is_attached;
  /// The attach items that the latest `enter` acted on. The model knows no device addresses.
  Items new_attachments;

private:
  StoragePtr first_overlap(const Item &item) const;
  bool extends(const Item &item) const;
  void copy(const Item &item, const Storage &storage, bool to_device);
  void copy_back_and_remove(const Items &items, const std::vector<StoragePtr> &found);

  std::vector<StoragePtr> storages_;
};

} // namespace libtarget::test

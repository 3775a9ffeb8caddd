#pragma once

#include "support/bytes.h"

#include <link.h>

#include <string>
#include <vector>

namespace libtarget {

/// The program or one of its shared libraries, as the dynamic loader had it when this was made.
/// Only `contains`, `path` and `is_still_loaded` may be used once the object could be gone.
class LoadedObject {
public:
  /// Nothing for the heap, a stack or JIT-compiled code. Takes no lock.
  static std::optional<LoadedObject> containing(const void *address);
  static std::optional<LoadedObject> program();

  bool contains(const void *address) const { return address >= begin_ && address < end_; }
  /// Empty for the program.
  const std::string &path() const { return path_; }
  bool is_still_loaded() const;

  /// Whether it is the program or a library that the program needs, which never go away.
  bool is_permanent() const;
  /// The symbol's definition in it or in any library beneath it. Calls the dynamic loader.
  void *find(const char *symbol) const;
  /// The file names of its DT_NEEDED entries.
  std::vector<std::string_view> needed_libraries() const;
  bool is_read_only(const void *address) const;
  /// Whether it has destructor functions, some of which `dlclose` runs after its exit handlers.
  bool has_destructor_functions() const;
  /// The data that is constant once relocated.
  Bytes relocated_constants() const;
  /// From `address` to the end of its segment; empty if it is in none.
  Bytes readable_from(const void *address) const;
  std::span<const ElfW(Phdr)> segments() const;
  const link_map &map() const { return *map_; }

private:
  const void *begin_ = nullptr;
  const void *end_ = nullptr;
  const void *unwind_table_ = nullptr;
  const link_map *map_ = nullptr;
  std::string path_;
};

/// Whether the calling thread may hold the dynamic loader's lock, as in a library's constructor.
/// True if the loader is among its callers, or if they cannot all be seen.
bool may_hold_loader_lock();

} // namespace libtarget

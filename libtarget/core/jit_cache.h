/// The folder where compiled bitcode is kept between runs. Processes may share it.
#pragma once

#include "support/bytes.h"

#include <string>
#include <vector>

namespace libtarget {

/// One file, which holds its whole key, the image, and a hash of the image.
class JitCacheEntry {
public:
  explicit JitCacheEntry(std::string key);

  /// Nothing if the entry is missing or damaged, or belongs to another key.
  std::optional<std::vector<std::byte>> read() const;
  /// Replaces the file whole, and trims the cache to its limit. A failure is only a warning.
  void write(Bytes image) const;

private:
  std::string key_;
  std::string folder_; ///< Empty when there is no cache.
  std::string path_;
};

} // namespace libtarget

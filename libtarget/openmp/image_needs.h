#pragma once

#include "support/elf_file.h"
#include "support/image.h"

#include <algorithm>

namespace libtarget::openmp {

/// The names that an image needs from elsewhere.
class ImageNeeds {
public:
  explicit ImageNeeds(const Image &image) {
    if (Result<ElfFile> file = ElfFile::parse(image.bytes); file.ok()) {
      for (const auto &[name, symbol] : file->symbols(SHT_DYNSYM)) {
        if (symbol.value.st_shndx == SHN_UNDEF)
          names_.push_back(name);
      }
    }
  }

  bool include(std::string_view prefix) const {
    return std::ranges::any_of(names_, [&](auto name) { return name.starts_with(prefix); });
  }
  template <typename... More> bool include(std::string_view prefix, More... more) const {
    return include(prefix) || include(more...);
  }

private:
  std::vector<std::string_view> names_;
};

} // namespace libtarget::openmp

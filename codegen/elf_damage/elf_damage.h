#pragma once

#include <string>
#include <string_view>

namespace libtarget::codegen {

/// What the runtime would find wrong with an ELF image, or empty.
std::string find_elf_damage(std::string_view bytes);

} // namespace libtarget::codegen

#include "host/image_patch.h"

#include <algorithm>

namespace libtarget::host {
namespace {

template <typename T> void write_back(PatchedImage &image, const ElfFile::Located<T> &element) {
  std::memcpy(image.bytes.data() + element.offset, &element.value, sizeof(T));
}

/// The loader follows these without checking, and would die inside `dlopen`.
Status check_loadable(const ElfFile &file) {
  if (file.header().e_type != ET_DYN || file.header().e_machine != EM_X86_64)
    return fail(TGT_ERROR_INVALID_IMAGE, "the image is not an x86-64 shared object");
  const auto entries = file.dynamic_entries();
  const auto value_of = [&](Elf64_Sxword tag) -> uint64_t {
    const auto entry = std::ranges::find(entries, tag, [](auto &each) { return each.value.d_tag; });
    return entry == entries.end() ? 0 : entry->value.d_un.d_val;
  };
  if (value_of(DT_SYMTAB) == 0 || value_of(DT_STRTAB) == 0)
    return fail(TGT_ERROR_INVALID_IMAGE, "the image is damaged: it has no dynamic symbol table");
  constexpr std::pair<Elf64_Sxword, Elf64_Sxword> kTablesAndSizes[] = {
      {DT_STRTAB, DT_STRSZ},
      {DT_SYMTAB, DT_SYMENT},
      {DT_RELA, DT_RELASZ},
      {DT_JMPREL, DT_PLTRELSZ},
      {DT_INIT_ARRAY, DT_INIT_ARRAYSZ},
      {DT_FINI_ARRAY, DT_FINI_ARRAYSZ},
      {DT_GNU_HASH, DT_NULL},
      {DT_HASH, DT_NULL}};
  for (const auto &[table, size] : kTablesAndSizes) {
    if (!file.loads(value_of(table), value_of(size)) && (value_of(table) | value_of(size)) != 0)
      return fail(TGT_ERROR_INVALID_IMAGE,
                  "the image is damaged: its dynamic entry {:#x} points outside it", table);
  }
  return {};
}

void take_over_constructors(const ElfFile &file, PatchedImage &image) {
  for (auto entry : file.dynamic_entries()) {
    const Elf64_Sxword tag = entry.value.d_tag;
    FunctionTable &table =
        tag == DT_INIT_ARRAY || tag == DT_INIT_ARRAYSZ ? image.constructors : image.destructors;
    if (tag == DT_INIT_ARRAY || tag == DT_FINI_ARRAY) {
      table.address = entry.value.d_un.d_ptr;
    } else if (tag == DT_INIT_ARRAYSZ || tag == DT_FINI_ARRAYSZ) {
      table.count = std::exchange(entry.value.d_un.d_val, 0) / sizeof(void *);
      write_back(image, entry);
    }
  }
}

void bind_symbols(const ElfFile &file, std::span<const tgt_import> imports, PatchedImage &image) {
  for (auto [name, located] : file.symbols(SHT_DYNSYM)) {
    Elf64_Sym &symbol = located.value;
    if (symbol.st_shndx != SHN_UNDEF) {
      // Otherwise a host variable of the same name would stand in for the device's.
      if (ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT)
        symbol.st_other = STV_PROTECTED;
    } else if (const auto import = std::ranges::find(imports, name, &tgt_import::name);
               import != imports.end()) {
      // The loader looks no further for a hidden symbol, and takes an absolute one as it is.
      symbol.st_other = STV_HIDDEN;
      symbol.st_shndx = SHN_ABS;
      symbol.st_value = reinterpret_cast<uintptr_t>(import->function);
    }
    write_back(image, located);
  }
}

void note_local_functions(const ElfFile &file, PatchedImage &image) {
  for (const auto &[name, symbol] : file.symbols(SHT_SYMTAB)) {
    if (symbol.value.st_info == ELF64_ST_INFO(STB_LOCAL, STT_FUNC) && symbol.value.st_size != 0 &&
        file.loads(symbol.value.st_value, symbol.value.st_size))
      image.local_functions.emplace_back(name, symbol.value.st_value);
  }
}

} // namespace

Result<PatchedImage> patch_image(Bytes original, std::span<const tgt_import> imports) {
  TGT_TRY_VALUE(file, ElfFile::parse(original));
  TGT_TRY(check_loadable(file));
  PatchedImage image{.bytes = {original.begin(), original.end()},
                     .has_debug_info = file.section(".debug_line").has_value()};
  take_over_constructors(file, image);
  bind_symbols(file, imports, image);
  note_local_functions(file, image);
  return image;
}

} // namespace libtarget::host

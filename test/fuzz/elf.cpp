// The ELF reader, the checks on behalf of the dynamic loader, and the host plugin's edits.
#include "fuzzer.h"
#include "host/image_patch.h"

void libtarget::test::fuzz(Bytes input) {
  Result<ElfFile> file = ElfFile::parse(input);
  if (!file.ok())
    return;
  insist(is_inside(file->section(".text").value_or(Bytes()), input));
  const tgt_import import{"memset", [] {}};
  Result<host::PatchedImage> patched = host::patch_image(input, {&import, 1});
  if (!patched.ok())
    return insist(patched.take_status().code() == TGT_ERROR_INVALID_IMAGE);
  for (const host::FunctionTable table : {patched->constructors, patched->destructors})
    insist(table.count <= file->loaded_from(table.address).size() / sizeof(void *));
}

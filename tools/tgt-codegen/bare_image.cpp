#include "bare_image.h"

#include <libtarget/codegen.h>

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ELFObjectFile.h>

namespace libtarget::tool {
namespace {

using namespace llvm;

bool is_signed_by_codegen(const object::SectionRef &section) {
  return expectedToOptional(section.getName()) == ".comment" &&
         expectedToOptional(section.getContents()).value_or("").contains("libtarget image");
}

/// The host's side of a region has such names too, but exports them as data.
bool is_openmp_kernel(const object::ELFSymbolRef &symbol) {
  return symbol.getELFType() == ELF::STT_FUNC &&
         expectedToOptional(symbol.getName()).value_or("").starts_with("__omp_offloading_");
}

bool is_elf_image(MemoryBufferRef bytes) {
  const auto file = expectedToOptional(object::ObjectFile::createELFObjectFile(bytes));
  if (!file || (*file)->isRelocatableObject())
    return false;
  const auto &elf = cast<object::ELFObjectFileBase>(**file);
  return elf.getEMachine() == ELF::EM_CUDA || elf.getEMachine() == ELF::EM_AMDGPU ||
         any_of(elf.sections(), is_signed_by_codegen) ||
         any_of(elf.getDynamicSymbolIterators(), is_openmp_kernel);
}

bool has_kernels(MemoryBufferRef bitcode) {
  LLVMContext context;
  const auto module = expectedToOptional(getLazyBitcodeModule(bitcode, context));
  return module && any_of(**module, [](const Function &function) {
           return function.hasFnAttribute("tgt-kernel") || function.hasKernelCallingConv();
         });
}

} // namespace

bool is_bare_image(MemoryBufferRef file) {
  const StringRef bytes = file.getBuffer();
  if (bytes.starts_with(ELF::ElfMagic))
    return is_elf_image(file);
  const file_magic magic = identify_magic(bytes);
  if (magic == file_magic::bitcode)
    return has_kernels(file);
  return magic == file_magic::unknown && bytes.contains(".version") && bytes.contains(".target");
}

FileContents wrap_bare_image(MemoryBufferRef file) {
  const std::string name = file.getBufferIdentifier().str();
  const tgt_input input = {sizeof input, file.getBufferStart(), file.getBufferSize(), name.c_str()};
  tgt_output *output = nullptr;
  if (tgt_wrap(&input, 1, nullptr, &output) != TGT_SUCCESS)
    throw std::runtime_error(tgt_codegen_message());
  const std::unique_ptr<tgt_output, void (*)(tgt_output *)> owner(output, tgt_output_release);
  return MemoryBuffer::getMemBufferCopy(
      {static_cast<const char *>(tgt_output_bytes(output)), tgt_output_size(output)});
}

} // namespace libtarget::tool

#include "embed/ready_made.h"

#include "elf_damage.h"
#include "embed/ptx.h"
#include "portable/markers.h"
#include "portable/portable_module.h"
#include "support/ir_formats.h"
#include "support/machine.h"

#include <llvm/Object/ELFObjectFile.h>

namespace libtarget::codegen {
namespace {

std::string amd_architecture(const object::ELFObjectFileBase &file) {
  std::string name = file.tryGetCPUName().value_or("").str();
  const auto add = [&](const char *feature, unsigned mask, unsigned on, unsigned off) {
    if (const unsigned setting = file.getPlatformFlags() & mask; setting == on || setting == off)
      name += (Twine(":") + feature + (setting == on ? "+" : "-")).str();
  };
  using namespace ELF;
  add("sramecc", EF_AMDGPU_FEATURE_SRAMECC_V4, EF_AMDGPU_FEATURE_SRAMECC_ON_V4,
      EF_AMDGPU_FEATURE_SRAMECC_OFF_V4);
  add("xnack", EF_AMDGPU_FEATURE_XNACK_V4, EF_AMDGPU_FEATURE_XNACK_ON_V4,
      EF_AMDGPU_FEATURE_XNACK_OFF_V4);
  return name;
}

/// CUDA 13 marks code for one device, like sm_90a, by this attribute alone.
bool has_one_device_attribute(const object::SectionRef &section) {
  constexpr StringRef kAttribute("\x02\x09\x01\x00", 4);
  return expectedToOptional(section.getName()) == ".nv.compat" &&
         expectedToOptional(section.getContents()).value_or("").contains(kAttribute);
}

/// LLVM's own `tryGetCPUName` does not survive an architecture that is newer than it.
std::string nvidia_architecture(const object::ELFObjectFileBase &file) {
  using namespace ELF;
  const unsigned flags = file.getPlatformFlags();
  const bool has_new_layout = file.getEIdentABIVersion() >= ELFABIVERSION_CUDA_V2;
  const unsigned number = (has_new_layout ? flags >> 8U : flags) & 0xFFU;
  const bool is_for_one_device =
      (flags & (has_new_layout ? EF_CUDA_ACCELERATORS : EF_CUDA_ACCELERATORS_V1)) != 0 ||
      any_of(file.sections(), has_one_device_attribute);
  return "sm_" + std::to_string(number) + (is_for_one_device ? "a" : "");
}

std::vector<std::string> exported_functions(const object::ELFObjectFileBase &file) {
  std::vector<std::string> names;
  for (const object::ELFSymbolRef &symbol :
       file.getEMachine() == ELF::EM_CUDA ? file.symbols() : file.getDynamicSymbolIterators()) {
    const uint32_t flags = expectedToOptional(symbol.getFlags()).value_or(0);
    // Assembly need not give a function a type, so only data is ruled out.
    if ((flags & object::SymbolRef::SF_Undefined) == 0 && symbol.getELFType() != ELF::STT_OBJECT)
      names.push_back(expectedToOptional(symbol.getName()).value_or("").str());
  }
  return names;
}

Expected<Image> identify_elf(const object::ELFObjectFileBase &elf, MemoryBufferRef input) {
  const StringRef name = input.getBufferIdentifier();
  std::string bytes = input.getBuffer().str();
  if (elf.getEType() == ELF::ET_REL)
    return invalid(name + " is a relocatable object; link it into an image first");
  if (const std::string damage = find_elf_damage(bytes); !damage.empty())
    return invalid(name + ": " + damage);
  if (elf.getEMachine() == ELF::EM_CUDA)
    return Image{Image::Kind::Cubin, kNvidiaTriple, nvidia_architecture(elf), std::move(bytes)};
  if (elf.getEMachine() == ELF::EM_AMDGPU)
    return Image{Image::Kind::Object, kAmdTriple, amd_architecture(elf), std::move(bytes)};
  if (elf.getEMachine() == ELF::EM_X86_64 && elf.getEType() == ELF::ET_DYN)
    return Image{Image::Kind::Object, kHostTriple, "", std::move(bytes)};
  return invalid(name + " is an ELF file, but no x86-64 shared object, cubin or AMD code object");
}

Expected<ReadyMade> read_elf(MemoryBufferRef input) {
  // A copy, because the reader needs aligned bytes.
  const std::unique_ptr<MemoryBuffer> aligned = MemoryBuffer::getMemBufferCopy(input.getBuffer());
  auto file = object::ObjectFile::createELFObjectFile(*aligned);
  if (!file)
    return invalid(input.getBufferIdentifier() +
                   " is a damaged ELF file: " + toString(file.takeError()));
  const auto &elf = cast<object::ELFObjectFileBase>(**file);
  Expected<Image> image = identify_elf(elf, input);
  if (!image)
    return image.takeError();
  return ReadyMade{std::move(*image), exported_functions(elf)};
}

Expected<ReadyMade> read_bitcode(MemoryBufferRef input, LLVMContext &context) {
  auto module = read_module(input, context);
  if (!module)
    return module.takeError();
  ReadyMade made{
      {Image::Kind::Bitcode, (*module)->getTargetTriple().str(), "", input.getBuffer().str()}};
  for (const Function &function : **module)
    if (!function.isDeclaration())
      made.functions.push_back(function.getName().str());
  return made;
}

} // namespace

Expected<ReadyMade> read_ready_made(MemoryBufferRef input, LLVMContext &context) {
  const StringRef bytes = input.getBuffer();
  if (bytes.starts_with(ELF::ElfMagic))
    return read_elf(input);
  if (bytes.starts_with("BC\xC0\xDE"))
    return read_bitcode(input, context);
  const StringRef text = without_byte_order_mark(bytes).rtrim('\0');
  PtxOutline ptx = outline_ptx(text);
  if (ptx.architecture.empty())
    return invalid(
        input.getBufferIdentifier() +
        " is no image: expected a shared object, a cubin, PTX, a code object or bitcode");
  if (!ptx.is_whole)
    return invalid(input.getBufferIdentifier() + ": the PTX is damaged or cut short");
  return ReadyMade{{Image::Kind::Ptx, kNvidiaTriple, ptx.architecture, text.str() + '\0'},
                   std::move(ptx.kernels)};
}

Expected<Kernel> parse_kernel_declaration(StringRef declaration, LLVMContext &context) {
  const std::string text =
      ("define void @" + declaration.trim() + " \"" + kKernelAttribute + "\" { ret void }").str();
  auto module = read_module({text, "declaration"}, context);
  if (!module) {
    consumeError(module.takeError());
    return invalid("cannot read the kernel '" + declaration +
                   "': expected its name and LLVM parameters, like 'scale(ptr %data, float %by)'");
  }
  Expected<Interface> interface = make_portable(**module, {});
  if (!interface)
    return interface.takeError();
  return interface->kernels.front();
}

} // namespace libtarget::codegen

// The metadata is specified in LLVM's AMDGPUUsage, under "Code Object V3 Metadata".
#include "embed/code_object.h"

#include "portable/launch_bounds.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>

namespace libtarget::codegen {
namespace {

using msgpack::DocNode;

bool has_type(const DocNode &node, msgpack::Type type) {
  return !node.isEmpty() && node.getKind() == type;
}

/// An empty node if `map` is no map, or lacks the key.
DocNode field(DocNode map, StringRef key) {
  return has_type(map, msgpack::Type::Map) ? map.getMap()[key] : DocNode();
}

StringRef text_of(const DocNode &node) {
  return has_type(node, msgpack::Type::String) ? node.getString() : "";
}

uint32_t number_of(const DocNode &node, uint32_t otherwise = 0) {
  return has_type(node, msgpack::Type::UInt) ? node.getUInt() : otherwise;
}

std::vector<DocNode> elements_of(DocNode node) {
  if (!has_type(node, msgpack::Type::Array))
    return {};
  return {node.getArray().begin(), node.getArray().end()};
}

ImageKernel read_kernel(const DocNode &node) {
  std::vector<ImageParameter> parameters;
  for (const DocNode &argument : elements_of(field(node, ".args")))
    if (const StringRef kind = text_of(field(argument, ".value_kind"));
        !kind.starts_with("hidden_"))
      parameters.push_back({number_of(field(argument, ".size")), kind == "global_buffer" ? kPointer
                                                                 : kind == "by_value" ? kNoPointer
                                                                                      : kAnything});
  ImageKernel kernel{text_of(field(node, ".name")).str(), std::move(parameters)};

  tgt_launch_bounds bounds = no_bounds("amd");
  SmallVector<uint32_t, 3> size;
  for (const DocNode &extent : elements_of(field(node, ".reqd_workgroup_size")))
    size.push_back(number_of(extent));
  if (!is_contained(size, 0U))
    require_size(bounds, size);
  bounds.max_groups = {number_of(field(node, ".max_num_workgroups_x"), UINT32_MAX),
                       number_of(field(node, ".max_num_workgroups_y"), UINT32_MAX),
                       number_of(field(node, ".max_num_workgroups_z"), UINT32_MAX)};
  if (!are_equal(bounds, no_bounds("amd")))
    kernel.bounds.push_back(bounds);
  return kernel;
}

} // namespace

std::string code_object_architecture(const object::ELFObjectFileBase &file) {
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

std::vector<ImageKernel> code_object_kernels(const object::ELFObjectFileBase &file) {
  const object::ELF64LEFile &elf = cast<object::ELF64LEObjectFile>(file).getELFFile();
  std::vector<ImageKernel> kernels;
  for (const auto &segment :
       expectedToOptional(elf.program_headers()).value_or(object::ELF64LE::PhdrRange())) {
    if (segment.p_type != ELF::PT_NOTE)
      continue;
    Error damage = Error::success();
    // Objects that were linked without LTO each bring a note of their own.
    for (const auto &note : elf.notes(segment, damage))
      if (msgpack::Document metadata;
          note.getName() == "AMDGPU" && note.getType() == ELF::NT_AMDGPU_METADATA &&
          metadata.readFromBlob(note.getDescAsStringRef(segment.p_align), /*Multi=*/false))
        for (const DocNode &node : elements_of(field(metadata.getRoot(), "amdhsa.kernels")))
          kernels.push_back(read_kernel(node));
    consumeError(std::move(damage));
  }
  return kernels;
}

} // namespace libtarget::codegen

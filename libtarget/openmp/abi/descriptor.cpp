#include "openmp/abi/descriptor.h"

#include "image/elf_file.h"

#include <algorithm>

namespace libtarget::openmp {
namespace {

/// Up to clang 19.
struct ShortEntry {
  const void *address;
  const char *name;
  uint64_t size;
  uint32_t flags;
  uint32_t data;
};

Bytes entries_of(const Descriptor &descriptor) {
  return descriptor.entries_begin < descriptor.entries_end
             ? Bytes(descriptor.entries_begin, descriptor.entries_end)
             : Bytes();
}

bool has_long_entries(Bytes entries) {
  const auto first = read_at<OffloadEntry>(entries, 0);
  if (!first || first->zero != 0)
    return false;
  // Clang 19's `requires` entry starts with a null address too.
  const ShortEntry as_short = read_at<ShortEntry>(entries, 0).value_or(ShortEntry());
  return as_short.size != 0 || as_short.flags != kRequires || first->flags == kRequires;
}

Symbol::Kind openmp_kind(const OffloadEntry &entry) {
  if ((entry.flags & (kIndirectFunction | kIndirectVtable)) != 0)
    return Symbol::Kind::kIndirect;
  if (entry.size != 0)
    return Symbol::Kind::kVariable;
  if ((entry.flags & kConstructor) != 0)
    return Symbol::Kind::kConstructor;
  return (entry.flags & kDestructor) != 0 ? Symbol::Kind::kDestructor : Symbol::Kind::kRegion;
}

Status add_entry(const OffloadEntry &entry, ModuleContents &contents) {
  if (entry.version != kEntryVersion)
    return fail(TGT_ERROR_UNSUPPORTED,
                "the binary has offload entries of version {}; this libtarget reads version {}, "
                "and the older entries that have none.\n  Update libtarget.",
                entry.version, kEntryVersion);
  const bool is_native = entry.kind == TGT_OFFLOAD_ENTRY_KIND;
  // CUDA, HIP and SYCL keep their entries in the same section.
  if (!is_native && entry.kind != kOpenMPKind)
    return {};
  if (!is_native && (entry.flags & kRequires) != 0) {
    contents.requirements |= entry.data;
    return {};
  }
  if (!entry.address || !entry.name)
    return fail(TGT_ERROR_INVALID_IMAGE, "an offload entry lacks its address or its name");
  const Symbol::Kind native_kind = entry.size == 0 ? Symbol::Kind::kKernel : Symbol::Kind::kGlobal;
  // A function is known by its first byte; the entry's size is that of the image's pointer to it.
  const size_t size = (entry.flags & kIndirectFunction) != 0 ? 1 : entry.size;
  contents.symbols.push_back(
      {is_native ? native_kind : openmp_kind(entry), entry.address, entry.name, size});
  if (is_native && entry.auxiliary)
    contents.symbols.back().bounds = {static_cast<const tgt_launch_bounds *>(entry.auxiliary),
                                      entry.data};
  return {};
}

OffloadEntry lengthen(const ShortEntry &entry) {
  return {0,          kEntryVersion, kOpenMPKind, entry.flags, entry.address,
          entry.name, entry.size,    entry.data};
}

Status read_entries(Bytes entries, ModuleContents &contents) {
  const bool is_long = has_long_entries(entries);
  const size_t stride = is_long ? sizeof(OffloadEntry) : sizeof(ShortEntry);
  contents.symbols.reserve(entries.size() / stride);
  for (size_t offset = 0; offset < entries.size(); offset += stride) {
    const auto as_long = is_long ? read_at<OffloadEntry>(entries, offset) : std::nullopt;
    const auto as_short = is_long ? std::nullopt : read_at<ShortEntry>(entries, offset);
    if (as_long)
      TGT_TRY(add_entry(*as_long, contents));
    else if (as_short)
      TGT_TRY(add_entry(lengthen(*as_short), contents));
    else
      return fail(TGT_ERROR_INVALID_IMAGE,
                  "the table of offload entries has {} bytes, which is no multiple of {}.\n  Were "
                  "objects of two compiler versions linked together?",
                  entries.size(), stride);
  }
  return {};
}

std::span<const DeviceImage> images_of(const Descriptor &descriptor) {
  return {descriptor.images,
          descriptor.images ? static_cast<size_t>(std::max(descriptor.image_count, 0)) : 0};
}

/// An image names the compilers that made it. Failing that, its wrapping tells: up to clang 17 the
/// descriptor points at a container, and from clang 18 at what is inside.
Version2 meaning_of_version_2(std::span<const Image> images) {
  bool has_older = false;
  bool has_18 = false;
  for (const Image &image : images) {
    Result<ElfFile> file = ElfFile::parse(image.bytes);
    const std::string_view makers =
        file.ok() ? as_text(file->section(".comment").value_or(Bytes())) : "";
    const auto names = [&](std::string_view maker) { return makers.find(maker) != makers.npos; };
    has_older |= names("clang version 16.") || names("clang version 17.");
    has_18 |= names("clang version 18.");
  }
  if (has_older)
    return has_18 ? kMixed : kAsInClang17;
  return has_18 || (!images.empty() && images[0].triple.empty()) ? kAsInClang18 : kAsInClang17;
}

// A scan reads the gaps between variables too, which is harmless.
[[gnu::no_sanitize_address]] bool is_plausible(const Descriptor &candidate,
                                               const LoadedObject &object) {
  constexpr int32_t kMostImages = 1024;
  if (candidate.image_count < 1 || candidate.image_count > kMostImages ||
      reinterpret_cast<uintptr_t>(candidate.images) % alignof(DeviceImage) != 0 ||
      object.readable_from(candidate.images).size() < candidate.image_count * sizeof(DeviceImage))
    return false;
  for (const DeviceImage &image : images_of(candidate)) {
    if (image.entries_begin != candidate.entries_begin ||
        image.entries_end != candidate.entries_end)
      return false;
    const Bytes readable = object.readable_from(image.begin);
    if (image.end <= image.begin || image.end > readable.data() + readable.size() ||
        !has_image_magic(readable))
      return false;
  }
  return true;
}

} // namespace

Status read_images(const Descriptor &descriptor, std::vector<Image> &images) {
  for (const DeviceImage &image : images_of(descriptor)) {
    if (!image.begin || image.end < image.begin)
      return fail(TGT_ERROR_INVALID_IMAGE,
                  "an image's address is null, or it ends before it starts");
    TGT_TRY(unwrap_images({image.begin, image.end}, images));
  }
  return {};
}

Status read_descriptor(const Descriptor &descriptor, ModuleContents &contents) {
  if (Status status = read_entries(entries_of(descriptor), contents); !status.ok()) {
    contents.symbols.clear();
    return status;
  }
  TGT_TRY(read_images(descriptor, contents.images));
  if (!has_long_entries(entries_of(descriptor)))
    contents.abi = meaning_of_version_2(contents.images);
  return {};
}

bool has_native_entries(const Descriptor &descriptor) {
  const Bytes entries = entries_of(descriptor);
  return has_long_entries(entries) &&
         read_at<OffloadEntry>(entries, 0).value_or(OffloadEntry()).kind == TGT_OFFLOAD_ENTRY_KIND;
}

bool has_entry_outside(const Descriptor &descriptor, const LoadedObject &object) {
  const Bytes entries = entries_of(descriptor);
  for (size_t at = 0; const auto entry = read_at<OffloadEntry>(entries, at);
       at += sizeof(OffloadEntry)) {
    if (!object.contains(entry->address))
      return true;
  }
  return false;
}

bool is_contained_in(const Descriptor &descriptor, const LoadedObject &object) {
  const std::span images = images_of(descriptor);
  return (entries_of(descriptor).empty() || object.contains(descriptor.entries_begin)) &&
         (images.empty() || object.contains(images.data())) &&
         std::ranges::all_of(
             images, [&](const DeviceImage &image) { return object.contains(image.begin); });
}

[[gnu::no_sanitize_address]] std::vector<const Descriptor *>
find_descriptors(const LoadedObject &object) {
  std::vector<const Descriptor *> found;
  const Bytes data = object.relocated_constants();
  const size_t first = -reinterpret_cast<uintptr_t>(data.data()) % alignof(Descriptor);
  for (size_t at = first; holds(data, at, sizeof(Descriptor)); at += alignof(Descriptor)) {
    const auto *place = reinterpret_cast<const Descriptor *>(data.data() + at);
    const Descriptor candidate{place->image_count, place->images, place->entries_begin,
                               place->entries_end};
    if (is_plausible(candidate, object))
      found.push_back(place);
  }
  return found;
}

} // namespace libtarget::openmp

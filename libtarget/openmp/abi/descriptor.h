/// Reads the descriptors of every compiler version into the core's one form.
#pragma once

#include "core/module.h"
#include "openmp/abi/structs.h"

namespace libtarget::openmp {

Status read_images(const Descriptor &descriptor, std::vector<Image> &images);
Status read_descriptor(const Descriptor &descriptor, ModuleContents &contents);

/// Whether it is the codegen library's, judging by its first entry.
bool has_native_entries(const Descriptor &descriptor);
/// For a descriptor with native entries: whether the loader has bound one to another object.
bool has_entry_outside(const Descriptor &descriptor, const LoadedObject &object);

/// Whether all that it points at lies in `object`, and so lasts as long as that does.
bool is_contained_in(const Descriptor &descriptor, const LoadedObject &object);

/// The descriptors in an object's constant data, registered or not. A constructor of priority 101
/// runs before the one that registers its own program.
std::vector<const Descriptor *> find_descriptors(const LoadedObject &object);

} // namespace libtarget::openmp

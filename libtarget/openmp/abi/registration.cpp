// The calls that modules make as they are loaded and unloaded.
#include "core/own_handles.h"
#include "core/plugins.h"
#include "image/elf_file.h"
#include "openmp/abi/descriptor.h"
#include "openmp/abi/offload_module.h"
#include "openmp/failure.h"
#include "openmp/process_exit.h"
#include "openmp/targets.h"
#include "support/settings.h"

#include <unistd.h>

using namespace libtarget;
using namespace libtarget::openmp;

namespace {

/// The first construct may run on any thread. A library from `dlopen` does not do this, since its
/// program may yet load a driver of its own choice.
void preload_driver(const Descriptor &descriptor) {
  std::vector<Image> images;
  if (!read_images(descriptor, images).ok())
    return;
  const auto is_for_amd = [](const Image &image) {
    const std::optional<Elf64_Ehdr> header = elf_header(image.bytes);
    return header && header->e_machine == EM_AMDGPU;
  };
  // The settings that count are read at the first use, so that `main` may still change them.
  if (std::ranges::none_of(images, is_for_amd) ||
      Settings::read(environ).offload == OffloadPolicy::kDisabled)
    return;
  if (const auto object = LoadedObject::containing(&descriptor); object && object->is_permanent())
    preload_amd_driver();
}

} // namespace

TGT_OMP_API void __tgt_register_lib(const Descriptor *descriptor) {
  if (!descriptor)
    return;
  if (has_native_entries(*descriptor)) {
    if (const std::optional<LoadedObject> object = LoadedObject::containing(descriptor);
        object && !object->path().empty() && has_entry_outside(*descriptor, *object))
      stop_if_failed(nullptr, bind_own_handles(*object));
  } else {
    finish_first_tasks_at_exit();
    preload_driver(*descriptor);
  }
  Registry::instance().add(make_offload_module(*descriptor));
}

TGT_OMP_API void __tgt_unregister_lib(const Descriptor *descriptor) {
  end_if_stopped_by_helper();
  end_if_helper_waits_for_end();
  if (!descriptor)
    return;
  using Removal = Registry::Removal;
  const std::optional<LoadedObject> object = LoadedObject::containing(descriptor);
  Removal removal = Removal::kAtOnce;
  if (object && is_contained_in(*descriptor, *object))
    removal =
        has_native_entries(*descriptor) ? Removal::kLastDestructor : Removal::kFromExitHandler;
  // Such an object unregisters only in `exit`, and before libomp's destructor.
  if (removal == Removal::kFromExitHandler && object && object->is_permanent())
    finish_tasks();
  Registry::instance().remove(descriptor, removal);
}

/// Up to clang 18, which calls it before it registers its module.
TGT_OMP_API void __tgt_register_requires(uint64_t requirements) { Targets::require(requirements); }

// Any entry point starts what it needs, and nothing is ever shut down.
TGT_OMP_API void __tgt_rtl_init() {}
TGT_OMP_API void __tgt_rtl_deinit() {}
TGT_OMP_API void __tgt_init_all_rtls() {}

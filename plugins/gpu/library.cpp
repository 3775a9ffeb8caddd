#include "gpu/library.h"

#include <dlfcn.h>

namespace libtarget::gpu {

Result<Library> Library::open(std::initializer_list<const char *> names) {
  std::string tried;
  std::string obstacle;
  for (const bool is_shared : {true, false}) {
    for (const char *name : names) {
      Library library;
      library.handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL | (is_shared ? RTLD_NOLOAD : 0));
      library.name_ = name;
      if (library.handle_)
        return library;
      const char *error = dlerror();
      if (is_shared || !error)
        continue;
      tried += (tried.empty() ? "" : ", ") + std::string(name);
      // A library that is there but cannot be loaded says more than those that are not.
      if (!std::string_view(error).starts_with(std::string(name) + ": cannot open"))
        obstacle = error;
    }
  }
  if (!obstacle.empty())
    return fail(TGT_ERROR_NO_DEVICE, "the driver cannot be loaded: {}", obstacle);
  return fail(TGT_ERROR_NO_DEVICE, "the driver is not installed (looked for {})", tried);
}

void *Library::find_optional(const char *symbol) const { return dlsym(handle_, symbol); }

void *Library::find(const char *symbol) {
  void *address = find_optional(symbol);
  if (!address && !first_missing_)
    first_missing_ = symbol;
  return address;
}

Status Library::check_complete() const {
  return first_missing_ ? fail(TGT_ERROR_NO_DEVICE, "the driver is too old: {} lacks {}", name_,
                               first_missing_)
                        : Status();
}

} // namespace libtarget::gpu

#include "core/runtime_folder.h"

#include "support/lazy.h"
#include "support/loaded_object.h"

#include <climits>
#include <cstdlib>

namespace libtarget {
namespace {

std::string path_as_loaded() {
  const auto runtime = LoadedObject::containing(reinterpret_cast<const void *>(&runtime_folder));
  return runtime ? runtime->path() : "";
}

/// A relative path holds only until the program changes its working folder.
[[gnu::constructor]] void resolve_relative_path_at_once() {
  if (!path_as_loaded().starts_with('/'))
    runtime_folder();
}

} // namespace

const std::string &runtime_folder() {
  constinit static Lazy<std::string> folder;
  return folder.get([] {
    char resolved[PATH_MAX];
    const std::string_view file = realpath(path_as_loaded().c_str(), resolved) ? resolved : "";
    return std::make_unique<std::string>(file.substr(0, file.rfind('/')));
  });
}

} // namespace libtarget

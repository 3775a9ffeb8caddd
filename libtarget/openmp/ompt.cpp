#include "openmp/ompt.h"

#include "core/tools.h"
#include "openmp/targets.h"
#include "support/loaded_object.h"
#include "support/log.h"

#include <dlfcn.h>

#include <cstdlib>

namespace libtarget::openmp {
namespace {

/// Asking libomp would start it, which takes longer than a whole short program.
bool may_have_tool() {
  if (const char *libraries = std::getenv("OMP_TOOL_LIBRARIES"); libraries && *libraries)
    return true;
  // libomp has an `ompt_start_tool` of its own, which looks for a later one.
  const void *first = dlsym(RTLD_DEFAULT, "ompt_start_tool");
  if (!first)
    return false;
  const std::optional<LoadedObject> libomp =
      LoadedObject::containing(dlsym(RTLD_DEFAULT, "ompt_libomp_connect"));
  if (!libomp || !libomp->contains(first))
    return libomp.has_value();
  const void *later = dlsym(RTLD_NEXT, "ompt_start_tool");
  return later && !libomp->contains(later);
}

} // namespace

void connect_ompt_tool() {
  constinit static std::atomic<bool> is_settled = false;
  if (!is_settled && may_have_tool()) {
    ToolHost host = tool_host();
    host.openmp_number = [](const Device *device) {
      return device ? Targets::number_of(*device) : Targets::count();
    };
    if (const Status status = start_tool("libtarget-observe.so", "tgt_start_ompt", host);
        !status.ok())
      warn_once(status.within("the OMPT tool will not hear of devices").message());
  }
  is_settled = true;
}

} // namespace libtarget::openmp

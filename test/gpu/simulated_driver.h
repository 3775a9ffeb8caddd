/// The simulated driver of the plugin under test, as a program that also uses it would see it.
#pragma once

#include "../api/hand_built_module.h"
#include "../simulators/control.h"
#include "device_under_test.h"

#include <functional>

namespace libtarget::conformance {

inline bool is_cuda() { return plugin_name() == "cuda"; }
/// The name of a call in the driver under test.
inline const char *call_name(const char *cuda, const char *hip) { return is_cuda() ? cuda : hip; }

/// Loads the library, but does not start it.
void *find_in_driver(const char *symbol);
const GpusimControl &driver();

/// Calls a function of the driver's as other code in the process would, and returns its code.
template <typename... Args> int call_driver(const char *cuda, const char *hip, Args... args) {
  return reinterpret_cast<int (*)(Args...)>(find_in_driver(call_name(cuda, hip)))(args...);
}

/// The calls that `work` makes, like "cuLaunchKernel x2, cuStreamSynchronize x1".
std::string calls_during(const std::function<void()> &work);

/// Runs `meanwhile` inside the first call of this name that `work` makes, as if that were slow.
void while_in_call(const char *name, const std::function<void()> &work,
                   std::function<void()> meanwhile);

/// The bytes of a file that the build has made for the plugin under test.
std::string built_image(const std::string &name);

} // namespace libtarget::conformance

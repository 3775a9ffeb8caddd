#include "devices.h"

#include <libtarget/runtime.h>

#include <algorithm>
#include <charconv>

namespace libtarget::tool {
namespace {

int number_after(std::string_view text, std::string_view prefix) {
  int number = 0;
  if (text.starts_with(prefix))
    std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  return number;
}

/// A cubin runs within its major version, and PTX on all that is newer. The suffix `a` ties either
/// to one processor, and `f` to its family.
bool nvidia_runs(std::string_view image, std::string_view device, bool is_cubin) {
  const int needed = number_after(image, "sm_");
  const int present = number_after(device, "sm_");
  if (image.ends_with('a'))
    return needed == present;
  return needed <= present && (needed / 10 == present / 10 || !(is_cubin || image.ends_with('f')));
}

/// The processor, and each feature that the image sets, like "xnack+", must be the device's.
bool amd_runs(std::string_view image, std::string_view device) {
  if (image.substr(0, image.find(':')) != device.substr(0, device.find(':')))
    return false;
  constexpr std::string_view kFeatures[] = {"xnack+", "xnack-", "sramecc+", "sramecc-"};
  return std::ranges::all_of(kFeatures, [&](std::string_view feature) {
    return image.find(feature) == image.npos || device.find(feature) != device.npos;
  });
}

bool runs(const tgt_device_properties &device, std::string_view triple,
          std::string_view architecture, std::string_view format) {
  const std::string_view own = device.architecture;
  const bool is_bitcode = format == "bitcode";
  if (triple.starts_with("x86_64"))
    return own.starts_with("x86-64") &&
           number_after(architecture, "x86-64-v") <= number_after(own, "x86-64-v");
  if (triple.starts_with("nvptx64"))
    return own.starts_with("sm_") && nvidia_runs(architecture, own, format == "cubin");
  if (triple.starts_with("amdgcn"))
    return own.starts_with("gfx") && (is_bitcode || amd_runs(architecture, own));
  return is_bitcode && architecture == "jit";
}

} // namespace

std::vector<int> devices_that_run(std::string_view triple, std::string_view architecture,
                                  std::string_view format) {
  std::vector<int> devices;
  for (int device = 0; device < tgt_device_count(); ++device) {
    tgt_device_properties properties = {.size = sizeof properties};
    if (tgt_device_get_properties(device, &properties) == TGT_SUCCESS &&
        runs(properties, triple, architecture, format))
      devices.push_back(device);
  }
  return devices;
}

} // namespace libtarget::tool

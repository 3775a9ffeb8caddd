/// The words for what can go wrong with a mapping. The caller puts its own site in front.
#pragma once

#include "core/device.h"
#include "mapping/mapping.h"

namespace libtarget {

/// Like "'a[0:20]' (80 bytes)", or "the 80 bytes at 0x1000" without a name.
std::string describe_range(const char *name, Range range);

/// `action` is a verb, like "map".
[[gnu::cold]] Status extension_failure(const char *action, const MapItem &item,
                                       const Mapping &mapping);
/// For an update or an exit, which programs get away with on other runtimes: warns once that only
/// the mapped part is acted on. Fails only if the item must be present.
[[gnu::cold]] Status tolerate_extension(const char *action, const MapItem &item,
                                        const Mapping &mapping, const char *site);
[[gnu::cold]] Status absence_failure(const MapItem &item, const Device &device);
[[gnu::cold]] Status size_failure(const MapItem &item);
[[gnu::cold]] Status allocation_failure(const Status &cause, const Mapping &mapping,
                                        const Device &device);
[[gnu::cold]] Status copy_failure(const Status &cause, const char *name, Range range,
                                  tgt_copy_direction direction);

/// Refuses a negative size, and one that runs off the end of the address space.
inline Status check_size(const MapItem &item) {
  const bool is_sound = item.size >= 0 && item.range().end >= item.range().begin;
  return is_sound ? Status() : size_failure(item);
}

} // namespace libtarget

#include "mapping/messages.h"

#include "support/log.h"
#include "support/source_location.h"

namespace libtarget {

std::string describe_range(const char *name, Range range) {
  const std::string_view variable = variable_text(name);
  if (variable.empty())
    return fmt::format("the {} at {:#x}", format_bytes(range.size()), range.begin);
  return fmt::format("'{}' ({})", variable, format_bytes(range.size()));
}

Status extension_failure(const char *action, const MapItem &item, const Mapping &mapping) {
  const std::string_view variable = variable_text(mapping.name);
  const std::string existing =
      variable.empty() ? describe_range(nullptr, mapping.host) : fmt::format("'{}'", variable);
  const std::string site = site_text(mapping.site);
  std::string how = site.empty() ? "mapped earlier" : "mapped at " + site;
  const char *advice = std::string_view(action) == "map"
                           ? "Map the whole section first, or unmap the smaller one."
                           : "Name no more than is mapped, or map the whole section.";
  if (mapping.owner != Mapping::Owner::kReferences) {
    how = mapping.owner == Mapping::Owner::kImage ? "a 'declare target' variable"
                                                  : "associated by omp_target_associate_ptr";
    advice = "Keep the section inside it.";
  }
  return fail(TGT_ERROR_MAPPING, "cannot {} {}: it extends {}, {}.\n  {}", action,
              describe_range(item.name, item.range()), existing, how, advice);
}

Status tolerate_extension(const char *action, const MapItem &item, const Mapping &mapping,
                          const char *site) {
  if (item.has(kMapPresent))
    return extension_failure(action, item, mapping);
  // A mapping that is being made or removed may not be what the construct meets in the end.
  if (mapping.is_busy)
    return {};
  const Status failure = extension_failure(action, item, mapping);
  warn_once(fmt::format("{} beyond a mapping at {}", action, site_text(site)),
            at_site(site, failure.message()) + "\n  Going on with the part that is mapped.");
  return {};
}

Status absence_failure(const MapItem &item, const Device &device) {
  return fail(TGT_ERROR_MAPPING,
              "{} must be present on {}, but is not mapped there.\n  Map it before this point, or "
              "check that nothing has unmapped it.",
              describe_range(item.name, item.range()), device.label());
}

Status size_failure(const MapItem &item) {
  const std::string_view variable = variable_text(item.name);
  return fail(TGT_ERROR_INVALID_ARGUMENT,
              "{} has an impossible size of {} bytes.\n  Check the section's length.",
              variable.empty() ? fmt::format("the section at {}", item.begin)
                               : fmt::format("'{}'", variable),
              item.size);
}

Status allocation_failure(const Status &cause, const Mapping &mapping, const Device &device) {
  const std::string what = describe_range(mapping.name, mapping.host);
  if (cause.code() != TGT_ERROR_OUT_OF_MEMORY)
    return cause.within("cannot map " + what);
  return fail(cause.code(),
              "cannot map {}: {} is out of memory ({}).\n  It has {} in all. Unmap data that is no "
              "longer needed, or map a smaller section.",
              what, device.label(), cause.message(),
              format_bytes(device.properties().memory_bytes));
}

Status copy_failure(const Status &cause, const char *name, Range range,
                    tgt_copy_direction direction) {
  return cause.within(fmt::format("cannot copy {} {} the device", describe_range(name, range),
                                  direction == TGT_COPY_TO_DEVICE ? "to" : "from"));
}

} // namespace libtarget

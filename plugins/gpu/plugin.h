#pragma once

#include "gpu/platform.h"

namespace libtarget::gpu {

namespace detail {
/// The functions that take an open device, and so are the same for every vendor.
tgt_plugin device_functions();
tgt_status count_devices(Backend &backend, int32_t &count);
tgt_status open_device(Backend &backend, int32_t index, tgt_plugin_device *&device);
} // namespace detail

/// The table is built by code, since one in data would need relocating each time a program starts.
template <Backend &Own> tgt_plugin table_of() {
  tgt_plugin table = detail::device_functions();
  table.name = Own.vendor().name;
  table.count_devices = [](int32_t *count) { return detail::count_devices(Own, *count); };
  table.describe_device = [](int32_t index, tgt_device_properties *properties) {
    *properties = Own.platform().devices()[index].properties;
    return TGT_SUCCESS;
  };
  table.open_device = [](int32_t index, tgt_plugin_device **device) {
    return detail::open_device(Own, index, *device);
  };
  table.accepts_image = [](const tgt_image *image) { return Own.vendor().accepts_image(*image); };
  table.rank_image = [](int32_t index, const tgt_image *image) {
    return Own.vendor().rank_image(Own.platform().devices()[index], *image);
  };
  table.on_fork = [](tgt_fork_phase phase) {
    if (phase == TGT_FORK_CHILD)
      Own.enter_child();
  };
  return table;
}

} // namespace libtarget::gpu

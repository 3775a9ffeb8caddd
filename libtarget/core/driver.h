#pragma once

#include "support/status.h"

#include <libtarget/plugin.h>

namespace libtarget {

/// An open device as its plugin sees it.
struct Driver {
  const tgt_plugin *table = nullptr;
  tgt_plugin_device *device = nullptr;

  /// Calls a function of the table, and turns its failure into a Status.
  template <typename Function, typename... Args>
  Status call(Function tgt_plugin::*function, Args... args) const {
    const tgt_status code = (table->*function)(device, args...);
    if (code == TGT_SUCCESS) [[likely]]
      return {};
    return fail(code, "{}", table->last_error());
  }
};

} // namespace libtarget

#pragma once

#include "support/status.h"

#include <libtarget/plugin.h>

namespace libtarget {

/// The cause of the plugin's latest failure on this thread.
inline const char *last_error_of(const tgt_plugin &table) {
  const char *message = table.last_error();
  return message && *message != '\0' ? message : "the plugin gives no reason";
}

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
    return failure(code);
  }

  [[gnu::cold, gnu::noinline]] Status failure(tgt_status code) const {
    return {code, last_error_of(*table)};
  }
};

} // namespace libtarget

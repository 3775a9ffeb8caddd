#pragma once

namespace gpusim {

/// What a library simulates.
struct Vendor {
  bool is_amd;
  const char *devices_variable;
  const char *default_devices;
  int version; ///< As the API reports it.
};

/// Each library defines this.
extern const Vendor kVendor;

} // namespace gpusim

// Compiled once for each version of the library.
#include "driver/vendor.h"

const gpusim::Vendor gpusim::kVendor = {true, "GPUSIM_AMD_DEVICES",
                                        "gfx90a:sramecc+:xnack-,gfx90a:sramecc+:xnack-",
                                        GPUSIM_HIP_VERSION};

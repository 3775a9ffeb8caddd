#pragma once

#include "mapping/table.h"

#include <functional>

namespace libtarget::openmp {

/// Visits each run of adjacent elements in the strided section `items[index]`.
Status for_each_run(const MapList &items, size_t index, MappingTable &table,
                    const std::function<void(const MapItem &)> &visit);

} // namespace libtarget::openmp

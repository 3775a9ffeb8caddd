/// The running commentary of LIBOMPTARGET_INFO.
#pragma once

#include "mapping/map_list.h"

namespace libtarget::openmp {

/// Takes the bits of LIBOMPTARGET_INFO.
void set_info_mask(uint32_t mask);

/// `kind` is like "target update".
[[gnu::cold]] void print_items_if_asked(const char *kind, const Construct &construct);
void print_tables_if_asked();
void print_tables();

} // namespace libtarget::openmp

/// The pattern that fills memory which nothing has written.
#pragma once

#include "mapping/map_list.h"

namespace libtarget::check {

/// A word of it is a NaN as a float, and two are one as a double.
void fill_with_poison(Range range);
bool is_poison(Range range);
/// The shortest range that holds all of `range` that is not poison.
Range find_unlike_poison(Range range);
/// From the first to the last aligned word of poison.
Range find_poison(Range range);

} // namespace libtarget::check

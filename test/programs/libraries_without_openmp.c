// Built without -fopenmp, so that the runtime comes and goes with the library.
#include "library.h"

CASE(reloads_start_afresh) { reload_many_times(); }

/// What a program is told when something fails.
#pragma once

#include "support/status.h"

namespace libtarget::openmp {

/// A construct has no way to return an error, so this prints it and ends the program with status 1.
/// `site` is null where the compiler gives none, with or without -g.
[[noreturn, gnu::cold]] void stop_program(const char *site, const Status &failure);

/// libomp's destructor waits for the threads that run `nowait` constructs, and so for ever if one
/// of them is stopping the program. This ends the process short of that. To be called as a module
/// unregisters, which is after the exit handlers that the program has added.
void end_if_stopped_by_helper();

inline void stop_if_failed(const char *site, const Status &status) {
  if (!status.ok()) [[unlikely]]
    stop_program(site, status);
}

/// For a construct, or a routine with no value for failure, that has caught std::bad_alloc.
[[noreturn]] inline void stop_for_full_heap(const char *site) {
  stop_program(site, Status::for_full_heap());
}

/// For a construct that no device can run. Says once that the host runs it, or stops the program
/// if offloading is mandatory.
[[gnu::cold]] void fall_back_to_host(const char *site, const Status &reason);

/// For an `omp_*` routine, which returns its failure value and lets the program go on.
bool succeeded(const char *routine, const Status &status);

} // namespace libtarget::openmp

#pragma once

#include "openmp/image_needs.h"

namespace libtarget::openmp {

/// How much of libomp's work may be left out without a host image's code being able to tell.
enum class TeamsShortcuts : uint8_t {
  kNone,
  kLeague,  ///< A lone team needs no league.
  kThreads, ///< Nor does a short loop need its threads.
};

/// Goes by the functions that the image imports, and by the environment.
TeamsShortcuts teams_shortcuts_for(const ImageNeeds &needs);

} // namespace libtarget::openmp

#pragma once

#include "uses.h"

namespace libtarget::frontend_plugin {

/// Annotates the private copies of a reduction that a copy of their bytes cannot stand in for.
/// The IR does not tell these from plain structs; clang_gpu/reductions.cpp reads the annotation.
void pin_reduced_objects(OMPExecutableDirective &directive);

} // namespace libtarget::frontend_plugin

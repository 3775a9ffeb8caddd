#pragma once

#include "uses.h"

namespace libtarget::frontend_plugin {

/// For a GPU's local variable that an `allocate` directive or clause names.
void keep_allocated_variable_local(VarDecl &variable);

/// The same for the private copies that a construct makes.
void keep_allocated_copies_local(OMPExecutableDirective &directive);

} // namespace libtarget::frontend_plugin

#pragma once

#include "uses.h"

namespace libtarget::frontend_plugin {

/// Has a target region's teams and threads share the variables that OpenMP says they share.
void share_private_copies(ASTContext &context, OMPExecutableDirective &target);

} // namespace libtarget::frontend_plugin

#pragma once

#include <clang/AST/StmtOpenMP.h>

namespace libtarget::frontend_plugin {

/// Has the construct wait unless the condition is a true constant.
void drop_conditional_nowait(clang::ASTContext &context, clang::OMPExecutableDirective &directive);

} // namespace libtarget::frontend_plugin

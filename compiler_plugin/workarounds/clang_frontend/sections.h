#pragma once

namespace clang {
class OMPTargetUpdateDirective;
class Sema;
} // namespace clang

namespace libtarget::frontend_plugin {

/// Marks each section that may not be contiguous, for `pass_exact_sections`.
void rewrite_sections(clang::Sema &sema, clang::OMPTargetUpdateDirective &directive);

} // namespace libtarget::frontend_plugin

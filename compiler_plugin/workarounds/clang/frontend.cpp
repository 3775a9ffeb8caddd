// A front end plugin, for the faults of clang 22 that leave no trace in the IR.
#include "frontend.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace libtarget::compiler_plugin {
namespace {

using namespace clang;

/// Clang takes `nowait(condition)` for `nowait`. Waiting is right whatever the condition is.
void drop_conditional_nowait(ASTContext &context, OMPExecutableDirective &directive) {
  for (OMPClause *const &clause : directive.clauses()) {
    const auto *nowait = dyn_cast_or_null<OMPNowaitClause>(clause);
    const Expr *condition = nowait ? nowait->getCondition() : nullptr;
    if (!condition || condition->isInstantiationDependent())
      continue;
    // A list of clauses cannot shrink, and no directive with `nowait` looks for this one.
    if (bool is_true = false; !condition->EvaluateAsBooleanCondition(is_true, context) || !is_true)
      const_cast<OMPClause *&>(clause) = new (context) OMPNogroupClause();
  }
}

// NOLINTBEGIN(readability-identifier-naming): clang's names.
class Visitor final : public DynamicRecursiveASTVisitor {
public:
  explicit Visitor(CompilerInstance &compiler) : compiler_(compiler) {
    ShouldVisitImplicitCode = true;
  }

  bool VisitOMPExecutableDirective(OMPExecutableDirective *directive) override {
    drop_conditional_nowait(compiler_.getASTContext(), *directive);
    auto *update = dyn_cast<OMPTargetUpdateDirective>(directive);
    if (update && !compiler_.getLangOpts().OpenMPIsTargetDevice)
      rewrite_sections(compiler_.getSema(), *update);
    return true;
  }

private:
  CompilerInstance &compiler_;
};

class Consumer final : public ASTConsumer {
public:
  explicit Consumer(CompilerInstance &compiler) : compiler_(compiler) {}

  /// Each instantiation of a template comes here too.
  bool HandleTopLevelDecl(DeclGroupRef declarations) override {
    if (compiler_.getDiagnostics().hasErrorOccurred() || !compiler_.hasSema())
      return true;
    for (Decl *declaration : declarations)
      Visitor(compiler_).TraverseDecl(declaration);
    return true;
  }

private:
  CompilerInstance &compiler_;
};

class Action final : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    if (compiler.getLangOpts().OpenMP == 0)
      return std::make_unique<ASTConsumer>();
    return std::make_unique<Consumer>(compiler);
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};
// NOLINTEND(readability-identifier-naming)

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): how clang finds a plugin.
const FrontendPluginRegistry::Add<Action> registration("libtarget", "Mends OpenMP directives");

} // namespace
} // namespace libtarget::compiler_plugin

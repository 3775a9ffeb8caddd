// A plugin for clang-tidy that keeps its checks out of system headers.
//
// clang-tidy reports nothing there, yet several checks, and the map from nodes to their parents,
// walk all of them for each file. That also reads the whole of a precompiled header.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

using namespace clang;

class NarrowScope : public ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    // Without what is precompiled, which is system headers alone.
    for (Decl *declaration : context.getTranslationUnitDecl()->noload_decls()) {
      const SourceLocation place = declaration->getLocation();
      if (place.isValid() && !context.getSourceManager().isInSystemHeader(place))
        own.push_back(declaration);
    }
    context.setTraversalScope(own);
  }
};

class OwnCodeOnly : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<NarrowScope>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): this is how a plugin is found.
const FrontendPluginRegistry::Add<OwnCodeOnly> registration("own-code-only", "");

} // namespace

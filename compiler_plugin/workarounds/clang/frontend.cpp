// Clang 22 drops a stride that is no constant, if the section would be contiguous without it. It
// does not even evaluate the stride, so this is mended in the syntax tree, before there is any IR.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprOpenMP.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Sema/Sema.h>

namespace libtarget::compiler_plugin {
namespace {

using namespace clang;
using Component = OMPClauseMappableExprCommon::MappableComponent;

class StrideKeeper final : public DynamicRecursiveASTVisitor {
public:
  explicit StrideKeeper(Sema &sema) : sema_(sema) { ShouldVisitImplicitCode = true; }

  // NOLINTNEXTLINE(readability-identifier-naming): clang's name.
  bool VisitOMPTargetUpdateDirective(OMPTargetUpdateDirective *directive) override {
    for (const OMPToClause *clause : directive->getClausesOfKind<OMPToClause>())
      keep_strides(*clause);
    for (const OMPFromClause *clause : directive->getClausesOfKind<OMPFromClause>())
      keep_strides(*clause);
    return true;
  }

private:
  template <typename Clause> void keep_strides(const Clause &clause) {
    for (const auto &item : clause.component_lists()) {
      for (const Component &component : std::get<1>(item))
        keep_stride(const_cast<Component &>(component));
    }
  }

  void keep_stride(Component &component) {
    auto *section = dyn_cast<ArraySectionExpr>(component.getAssociatedExpression());
    if (!section || !section->getStride() || section->isInstantiationDependent())
      return;
    if (!section->getLength())
      section = with_length(*section);
    component = Component(section, component.getAssociatedDeclaration(), /*IsNonContiguous=*/true);
  }

  /// OpenMP rounds an omitted length up, and clang down.
  ArraySectionExpr *with_length(ArraySectionExpr &section) {
    ASTContext &context = sema_.getASTContext();
    const SourceLocation place = section.getExprLoc();
    const auto number = [&](uint64_t value) {
      return IntegerLiteral::Create(context, llvm::APInt(64, value), context.LongTy, place);
    };
    const auto compute = [&](Expr *left, BinaryOperatorKind kind, Expr *right) {
      return sema_.CreateBuiltinBinOp(place, kind, left, right).get();
    };
    const QualType array = ArraySectionExpr::getBaseOriginalType(section.getBase());
    Expr *size = nullptr;
    if (const ConstantArrayType *fixed = context.getAsConstantArrayType(array))
      size = number(fixed->getZExtSize());
    else if (const VariableArrayType *variable = context.getAsVariableArrayType(array))
      size = variable->getSizeExpr();
    else
      return &section;
    if (Expr *lower_bound = section.getLowerBound())
      size = compute(size, BO_Sub, lower_bound);
    Expr *stride = section.getStride();
    Expr *length =
        compute(compute(size, BO_Add, compute(stride, BO_Sub, number(1))), BO_Div, stride);
    return new (context) ArraySectionExpr(section.getBase(), section.getLowerBound(), length,
                                          stride, section.getType(), section.getValueKind(),
                                          section.getObjectKind(), section.getColonLocFirst(),
                                          section.getColonLocSecond(), section.getRBracketLoc());
  }

  Sema &sema_;
};

class Consumer final : public ASTConsumer {
public:
  explicit Consumer(CompilerInstance &compiler) : compiler_(compiler) {}

  /// Each instantiation of a template comes here too.
  // NOLINTNEXTLINE(readability-identifier-naming): clang's name.
  bool HandleTopLevelDecl(DeclGroupRef declarations) override {
    if (compiler_.getDiagnostics().hasErrorOccurred() || !compiler_.hasSema())
      return true;
    for (Decl *declaration : declarations)
      StrideKeeper(compiler_.getSema()).TraverseDecl(declaration);
    return true;
  }

private:
  CompilerInstance &compiler_;
};

// NOLINTBEGIN(readability-identifier-naming): clang's names.
class Action final : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    const LangOptions &language = compiler.getLangOpts();
    if (language.OpenMP == 0 || language.OpenMPIsTargetDevice)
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
const FrontendPluginRegistry::Add<Action> registration("libtarget",
                                                       "Keeps the strides of sections");

} // namespace
} // namespace libtarget::compiler_plugin

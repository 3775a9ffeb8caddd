// A front end plugin, for the faults of clang 22 that leave no trace in the IR.
#include "passes.h"

#include <clang/AST/DeclOpenMP.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Sema/SemaConsumer.h>

namespace libtarget::frontend_plugin {
namespace {

/// Sees each declaration before the code generator does.
class Consumer : public SemaConsumer, DynamicRecursiveASTVisitor {
public:
  explicit Consumer(LangOptions &options)
      : options_(options), was_cuda_mode_(options.OpenMPCUDAMode) {}

  /// The code generator, which starts next, reads this once and then leaves all local variables on
  /// the stack; see clang_gpu/shared_variables.cpp.
  void Initialize(ASTContext &) override { options_.OpenMPCUDAMode = true; }
  /// For the parser it would also make them threadprivate.
  void InitializeSema(Sema &sema) override {
    options_.OpenMPCUDAMode = was_cuda_mode_;
    sema_ = &sema;
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group)
      search(*declaration);
    return true;
  }

  void HandleInlineFunctionDefinition(FunctionDecl *function) override { search(*function); }

  void HandleTranslationUnit(ASTContext &context) override {
    if (!options_.OpenMPIsTargetDevice || context.getDiagnostics().hasErrorOccurred())
      return;
    if (context.getTargetInfo().getTriple().isNVPTX())
      list_object_parameters(*sema_);
    // With unified memory, clang would read the host's variable, through a pointer that nobody
    // sets.
    if (has_unified_memory_ || options_.OpenMPForceUSM)
      return;
    for (VarDecl *variable : globals_)
      copy_constant_to_device(*variable);
  }

private:
  void search(Decl &declaration) {
    context_ = &declaration.getASTContext();
    if (context_->getDiagnostics().hasErrorOccurred())
      return;
    TraverseDecl(&declaration);
    if (is_for_gpu() && options_.CPlusPlus)
      report_throws(declaration);
  }

  bool VisitOMPExecutableDirective(OMPExecutableDirective *directive) override {
    drop_conditional_nowait(*context_, *directive);
    if (auto *update = dyn_cast<OMPTargetUpdateDirective>(directive);
        update && !options_.OpenMPIsTargetDevice)
      rewrite_sections(*sema_, *update);
    const auto *body = dyn_cast_if_present<CapturedStmt>(
        directive->hasAssociatedStmt() ? directive->getAssociatedStmt() : nullptr);
    if (!body || body->getCapturedDecl()->isDependentContext() ||
        !visited_.insert(directive).second)
      return true;
    if (auto *nest = dyn_cast<OMPLoopDirective>(directive))
      bound_nonrectangular_nest(*sema_, *nest);
    if (auto *loop = dyn_cast<OMPTargetTeamsGenericLoopDirective>(directive))
      share_copies_of_teams_loop(*loop);
    if (isOpenMPTargetExecutionDirective(directive->getDirectiveKind()))
      share_private_copies(*context_, *directive);
    if (is_for_gpu()) {
      spread_teams_loop(*context_, *directive);
      keep_allocated_copies_local(*directive);
      pin_reduced_objects(*directive);
    }
    return true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    if (is_for_gpu() && !variable->getDeclContext()->isDependentContext())
      keep_allocated_variable_local(*variable);
    return true;
  }

  bool VisitDeclRefExpr(DeclRefExpr *use) override { return note_use(*use->getDecl()); }
  bool VisitMemberExpr(MemberExpr *use) override { return note_use(*use->getMemberDecl()); }

  bool note_use(ValueDecl &declaration) {
    if (auto *variable = dyn_cast<VarDecl>(&declaration); variable && variable->isFileVarDecl())
      globals_.insert(variable);
    return true;
  }

  bool VisitOMPRequiresDecl(OMPRequiresDecl *requirement) override {
    has_unified_memory_ |=
        any_of(requirement->clauselists(), llvm::IsaPred<OMPUnifiedSharedMemoryClause>);
    return true;
  }

  bool is_for_gpu() const { return context_->getTargetInfo().getTriple().isGPU(); }

  ASTContext *context_ = nullptr;
  Sema *sema_ = nullptr;
  LangOptions &options_;
  const bool was_cuda_mode_;
  llvm::DenseSet<const Stmt *> visited_;
  llvm::SetVector<VarDecl *> globals_;
  bool has_unified_memory_ = false;
};

/// Clang refuses arrays of run-time length for NVIDIA, and so the reductions that need them. The
/// compiler plugin takes them off the stack.
struct VariableLengthArrays : TargetInfo {
  static void allow(TargetInfo &target) { target.*&VariableLengthArrays::VLASupported = true; }
};

class Action : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &compiler, const std::vector<std::string> &) override {
    return compiler.getLangOpts().OpenMP != 0;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    if (compiler.getTarget().getTriple().isNVPTX()) {
      VariableLengthArrays::allow(compiler.getTarget());
      // The driver turns this off, and every thread of a warp would construct a local static.
      compiler.getLangOpts().ThreadsafeStatics = true;
    }
    if (compiler.getTarget().getTriple().isGPU())
      configure_libstdcxx(compiler.getPreprocessor());
    return std::make_unique<Consumer>(compiler.getLangOpts());
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the way in which plugins register.
const FrontendPluginRegistry::Add<Action> registration("libtarget", "Fixes OpenMP constructs");

} // namespace
} // namespace libtarget::frontend_plugin

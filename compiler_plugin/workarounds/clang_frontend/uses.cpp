#include "uses.h"

#include <clang/AST/ExprOpenMP.h>

namespace libtarget::frontend_plugin {
namespace {

/// What `expression` is a member or an element of; null if it is neither.
const Expr *whole_of(const Expr &expression) {
  if (const auto *member = dyn_cast<MemberExpr>(&expression))
    return member->isArrow() ? nullptr : member->getBase();
  const Expr *base = nullptr;
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(&expression))
    base = element->getBase();
  else if (const auto *section = dyn_cast<ArraySectionExpr>(&expression))
    base = section->getBase();
  return base && base->IgnoreParenImpCasts()->getType()->isArrayType() ? base->IgnoreParenImpCasts()
                                                                       : nullptr;
}

bool names(const OMPClause &clause, const VarDecl &variable) {
  return any_of(clause.children(), [&](const Stmt *item) {
    return isa_and_nonnull<Expr>(item) && variable_of(*cast<Expr>(item)) == &variable;
  });
}

const Stmt *body_of(const OMPExecutableDirective &directive) {
  return directive.hasAssociatedStmt() ? directive.getRawStmt() : nullptr;
}

bool is_only_about_loops(OpenMPDirectiveKind kind) {
  return kind == llvm::omp::OMPD_simd || isOpenMPLoopTransformationDirective(kind);
}

/// Whether the construct can order the accesses of different teams.
bool reaches_other_teams(OpenMPDirectiveKind kind) {
  return llvm::is_contained(
      {llvm::omp::OMPD_atomic, llvm::omp::OMPD_critical, llvm::omp::OMPD_flush}, kind);
}

/// Finds what could order the write of one team or thread before the read of another.
class Synchronization {
public:
  explicit Synchronization(bool is_among_teams) : is_among_teams_(is_among_teams) {}

  bool is_in(const Stmt *statement) {
    if (!statement)
      return false;
    if (const auto *directive = dyn_cast<OMPExecutableDirective>(statement)) {
      const OpenMPDirectiveKind kind = directive->getDirectiveKind();
      return (is_among_teams_ ? reaches_other_teams(kind) : !is_only_about_loops(kind)) ||
             is_in(body_of(*directive));
    }
    if (const auto *value = dyn_cast<Expr>(statement);
        value && !value->getType().isNull() && value->getType().isVolatileQualified())
      return true;
    if (const auto *call = dyn_cast<CallExpr>(statement); call && is_in(call->getDirectCallee()))
      return true;
    if (const auto *construction = dyn_cast<CXXConstructExpr>(statement);
        construction && is_in(construction->getConstructor()))
      return true;
    return isa<AtomicExpr, AsmStmt>(statement) ||
           any_of(statement->children(), [&](const Stmt *child) { return is_in(child); });
  }

private:
  bool is_in(const FunctionDecl *function) {
    if (!function)
      return true;
    if (function->isTrivial() || !seen_.insert(function).second)
      return false;
    if (function->hasBody())
      return is_in(function->getBody());
    const StringRef name = function->getIdentifier() ? function->getName() : "";
    if (function->getBuiltinID() != 0)
      return name.contains("sync") || name.contains("atomic") || name.contains("barrier");
    return !name.starts_with("omp_get_") && !name.starts_with("__nv_") &&
           !name.starts_with("__ocml_");
  }

  const bool is_among_teams_;
  llvm::SmallPtrSet<const FunctionDecl *, 8> seen_;
};

/// Finds whether a method that is not `const` can really change its object.
class Mutation {
public:
  bool is_in(const CXXMethodDecl &method) {
    return !method.isConst() && seen_.insert(&method).second &&
           (!method.hasBody() || method.isVirtual() || is_in(method.getBody()));
  }

private:
  static bool is_this(const Expr &expression) {
    return isa<CXXThisExpr>(expression.IgnoreParenImpCasts());
  }

  bool is_in(const Stmt *statement) {
    if (!statement)
      return false;
    if (const auto *read = dyn_cast<ImplicitCastExpr>(statement);
        read && read->getCastKind() == CK_LValueToRValue) {
      const auto *member = dyn_cast<MemberExpr>(read->getSubExpr()->IgnoreParens());
      if (member && is_this(*member->getBase()))
        return false;
    }
    const auto is_in_part = [&](const Stmt *part) { return is_in(part); };
    if (const auto *call = dyn_cast<CXXMemberCallExpr>(statement);
        call && call->getMethodDecl() && is_this(*call->getImplicitObjectArgument()))
      return is_in(*call->getMethodDecl()) || any_of(call->arguments(), is_in_part);
    return isa<CXXThisExpr>(statement) || any_of(statement->children(), is_in_part);
  }

  llvm::SmallPtrSet<const CXXMethodDecl *, 8> seen_;
};

/// Goes through a region in the order in which a team or a thread runs it.
class Walk {
public:
  Walk(const VarDecl &variable, bool is_among_teams)
      : variable_(variable), is_among_teams_(is_among_teams) {}

  void visit(const Stmt *statement) {
    if (!statement)
      return;
    if (const auto *directive = dyn_cast<OMPExecutableDirective>(statement))
      return visit_directive(*directive);
    if (const auto *expression = dyn_cast<Expr>(statement); expression && visit_access(*expression))
      return;
    if (const auto *branch = dyn_cast<IfStmt>(statement))
      return visit_branch(*branch);
    if (const auto *loop = dyn_cast<ForStmt>(statement)) {
      visit(loop->getInit());
      return visit_loop(
          {loop->getConditionVariableDeclStmt(), loop->getCond(), loop->getBody(), loop->getInc()});
    }
    const auto children = llvm::to_vector_of<const Stmt *>(statement->children());
    if (isa<WhileStmt, DoStmt, CXXForRangeStmt>(statement))
      return visit_loop(children);
    const auto *operation = dyn_cast<BinaryOperator>(statement);
    const bool may_skip = isa<SwitchStmt, AbstractConditionalOperator, LambdaExpr>(statement) ||
                          (operation && operation->isLogicalOp());
    const bool was_own = is_own_;
    const bool outer = isa<SwitchStmt>(statement) ? std::exchange(at_switch_, is_own_) : at_switch_;
    if (isa<LabelStmt>(statement) || (isa<SwitchCase>(statement) && !at_switch_))
      is_own_ = false;
    for (const Stmt *child : children) {
      visit(child);
      is_own_ &= was_own || !may_skip;
    }
    at_switch_ = outer;
    if (const auto *call = dyn_cast<CallExpr>(statement); call && is_about_lock(*call))
      is_own_ = false;
  }

  bool may_write = false;
  /// Whether a read may find a value that the reader has not itself just assigned.
  bool may_read_others = false;

private:
  static bool is_about_lock(const CallExpr &call) {
    const FunctionDecl *callee = call.getDirectCallee();
    return callee && callee->getIdentifier() && callee->getName().starts_with("omp_") &&
           callee->getName().ends_with("_lock");
  }

  void visit_indices(const Expr &access) {
    for (const Expr *part = &access; part; part = whole_of(*part->IgnoreParens())) {
      if (const auto *element = dyn_cast<ArraySubscriptExpr>(part->IgnoreParens()))
        visit(element->getIdx());
    }
  }

  /// Returns whether it calls one of the variable's methods which only reads it.
  bool visit_reading_call(const CallExpr &call) {
    const auto *method = dyn_cast_if_present<CXXMethodDecl>(call.getDirectCallee());
    const auto *by_name = dyn_cast<CXXMemberCallExpr>(&call);
    if (!method || !method->isImplicitObjectMemberFunction() ||
        !(by_name || isa<CXXOperatorCallExpr>(call)))
      return false;
    const Expr &object = by_name ? *by_name->getImplicitObjectArgument() : *call.getArg(0);
    if (variable_of(object) != &variable_ || Mutation().is_in(*method))
      return false;
    visit_indices(object);
    for (const Expr *argument : drop_begin(call.arguments(), by_name ? 0 : 1))
      visit(argument);
    may_read_others |= !is_own_;
    return true;
  }

  /// Returns whether it is an access to the variable.
  bool visit_access(const Expr &expression) {
    if (const auto *assignment = dyn_cast<BinaryOperator>(&expression);
        assignment && assignment->getOpcode() == BO_Assign &&
        variable_of(*assignment->getLHS()) == &variable_) {
      visit(assignment->getRHS());
      visit_indices(*assignment->getLHS());
      may_write = true;
      is_own_ |= isa<DeclRefExpr>(assignment->getLHS()->IgnoreParens());
      return true;
    }
    if (const auto *call = dyn_cast<CallExpr>(&expression); call && visit_reading_call(*call))
      return true;
    const auto *conversion = dyn_cast<ImplicitCastExpr>(&expression);
    const bool only_reads =
        conversion && (conversion->getCastKind() == CK_LValueToRValue ||
                       (conversion->isGLValue() && conversion->getType().isConstQualified()));
    const Expr &access = only_reads ? *conversion->getSubExpr() : expression;
    if (variable_of(access) != &variable_)
      return false;
    visit_indices(access);
    may_write |= !only_reads && !access.getType().isConstQualified();
    may_read_others |= !is_own_;
    return true;
  }

  void visit_branch(const IfStmt &branch) {
    visit(branch.getInit());
    visit(branch.getConditionVariableDeclStmt());
    visit(branch.getCond());
    const bool before = is_own_;
    visit(branch.getThen());
    const bool after_then = std::exchange(is_own_, before);
    visit(branch.getElse());
    is_own_ &= after_then;
  }

  /// Any part may be the last to run, and a second round starts from where the first ends.
  void visit_loop(ArrayRef<const Stmt *> parts) {
    const bool before = is_own_;
    for (const Stmt *part : parts)
      visit(part);
    if (before && !is_own_) {
      for (const Stmt *part : parts)
        visit(part);
    }
    is_own_ &= before;
  }

  void visit_directive(const OMPExecutableDirective &directive) {
    const OpenMPDirectiveKind kind = directive.getDirectiveKind();
    // After a barrier, the variable may hold the value of any thread of the team.
    const bool before =
        is_own_ && (is_among_teams_ || is_only_about_loops(kind) ||
                    kind == llvm::omp::OMPD_atomic || kind == llvm::omp::OMPD_critical);
    for (const OMPClause *clause : directive.clauses()) {
      if (!names(*clause, variable_)) {
        for (const Stmt *argument : clause->children())
          visit(argument);
      } else if (!isa<OMPPrivateClause, OMPSharedClause>(clause)) {
        may_read_others |= !before;
        may_write |= !isa<OMPFirstprivateClause, OMPDependClause>(clause);
      }
    }
    is_own_ = before;
    if (!privatizes(directive, variable_))
      visit(body_of(directive));
    is_own_ &= before;
  }

  const VarDecl &variable_;
  const bool is_among_teams_;
  /// Whether the variable was assigned on every way here, and no barrier has come since.
  bool is_own_ = false;
  bool at_switch_ = false;
};

} // namespace

const VarDecl *variable_of(const Expr &expression) {
  const Expr &bare = *expression.IgnoreParens();
  if (const Expr *whole = whole_of(bare))
    return variable_of(*whole);
  const auto *name = dyn_cast<DeclRefExpr>(&bare);
  const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable ? variable->getCanonicalDecl() : nullptr;
}

bool holds_address(QualType type) {
  const Type &element = *type->getBaseElementTypeUnsafe();
  const CXXRecordDecl *record = element.getAsCXXRecordDecl();
  if (!record)
    return element.isPointerOrReferenceType();
  return any_of(record->fields(),
                [](const FieldDecl *each) { return holds_address(each->getType()); }) ||
         any_of(record->bases(),
                [](const CXXBaseSpecifier &each) { return holds_address(each.getType()); });
}

bool privatizes(const OMPExecutableDirective &directive, const VarDecl &variable) {
  if (const auto *loop = dyn_cast<OMPLoopDirective>(&directive);
      loop && any_of(loop->counters(), [&](const Expr *counter) {
        return counter && variable_of(*counter) == &variable;
      }))
    return true;
  const auto *fallback = directive.getSingleClause<OMPDefaultClause>();
  const bool has_own_implicit_clauses =
      !isOpenMPTargetExecutionDirective(directive.getDirectiveKind()) ||
      (fallback && fallback->getDefaultKind() != llvm::omp::OMP_DEFAULT_shared &&
       fallback->getDefaultKind() != llvm::omp::OMP_DEFAULT_none);
  return any_of(directive.clauses(), [&](const OMPClause *clause) {
    return isOpenMPPrivate(clause->getClauseKind()) &&
           (!clause->isImplicit() || has_own_implicit_clauses) && names(*clause, variable);
  });
}

bool may_communicate(const OMPExecutableDirective &directive, const VarDecl &variable) {
  const bool is_among_teams = isOpenMPTeamsDirective(directive.getDirectiveKind());
  Walk walk(variable, is_among_teams);
  walk.visit(body_of(directive));
  return walk.may_write && walk.may_read_others &&
         Synchronization(is_among_teams).is_in(body_of(directive));
}

} // namespace libtarget::frontend_plugin

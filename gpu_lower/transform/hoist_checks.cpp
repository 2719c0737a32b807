#include "gpu_lower/transform/hoist_checks.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "gpu_lower/model/positions.h"
#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

class CheckHoister {
 public:
  CheckHoister(Builder& build, AffineAnalysis& analysis, Assumptions& assumptions, Daring daring,
               llvm::function_ref<bool(const Expr*)> canTest)
      : build_(build), analysis_(analysis), assumptions_(assumptions), daring_(daring), canTest_(canTest) {}

  HoistedChecks hoisted;

  void visit(Block& block) {
    const llvm::SaveAndRestore restore(isShielded_);
    const size_t guards = guards_.size();
    const Stmt* previous = nullptr;
    for (Stmt*& stmt : block) {
      noteShortCircuit(std::exchange(previous, stmt), *stmt);
      if (stmt->kind == StmtKind::Check) {
        if (hoist(stmt->operands[0]) || hoistParts(stmt->operands[0])) stmt = nullptr;
      } else if (stmt->kind == StmtKind::If) {
        visitBranch(*stmt);
      } else {
        for (Block& inner : stmt->blocks) visit(inner);
        isShielded_ |= breaksOut({stmt});
      }
    }
    llvm::erase(block, nullptr);
    guards_.resize(guards);
  }

 private:
  static bool halts(const Block& block) {
    return !block.empty() && block.back()->is(Intrinsic::EndFailure) && !breaksOut(block);
  }

  const Expr* withOutcome(const Expr* condition, bool outcome) {
    return outcome ? condition : build_.unary(Op::Not, condition);
  }

  /// `a && b` is a branch that sets a variable if `b` has checks of its own. Where `next` finds that true, so
  /// was `a`.
  void noteShortCircuit(const Stmt* branch, const Stmt& next) {
    llvm::erase_if(implied_, [](const Implication& known) { return !known.variable->isConstant; });
    if (branch == nullptr || branch->kind != StmtKind::If || !isTimeless(branch->operands[0])) return;
    for (const bool outcome : {true, false}) {
      const Block& other = branch->blocks[outcome ? 1 : 0];
      if (other.size() != 1 || other[0]->kind != StmtKind::Assign) continue;
      const Variable* variable = other[0]->operands[0]->variable;
      const Expr* value = other[0]->operands[1];
      if (variable == nullptr || !value->isConstant() || !value->type->is(TypeKind::Bool)) continue;
      const bool isCopied = next.kind == StmtKind::Declare && next.variable->isConstant &&
                            !next.variable->isReference && !next.operands.empty() &&
                            next.operands[0]->variable == variable;
      implied_.push_back(
          {isCopied ? next.variable : variable, value->isConstant(0), {branch->operands[0], outcome}});
    }
  }

  void guard(const Expr* condition, bool outcome) {
    if (condition->op == Op::Not) return guard((*condition)[0], !outcome);
    guards_.emplace_back(condition, outcome);
    for (const Implication& known : implied_) {
      if (known.variable == condition->variable && known.value == outcome)
        guard(known.guard.first, known.guard.second);
    }
  }

  void visitBranch(Stmt& stmt) {
    const Expr* condition = stmt.operands[0];
    const bool isUnderstood = analysis_.understands(condition);
    for (const bool outcome : {true, false}) {
      Block& block = stmt.blocks[outcome ? 0 : 1];
      if (halts(block)) {
        if (hoist(withOutcome(condition, !outcome))) stmt.operands[0] = build_.boolean(!outcome);
        continue;
      }
      const llvm::SaveAndRestore shielded(isShielded_, isShielded_ || !isUnderstood);
      const size_t outer = guards_.size();
      guard(condition, outcome);
      visit(block);
      guards_.resize(outer);
    }
    // What follows a branch that leaves is in effect the other branch.
    if (!breaksOut({&stmt})) return;
    const bool goesOn = fallsThrough(stmt.blocks[0]);
    const bool isOneSided = goesOn != fallsThrough(stmt.blocks[1]) && !breaksOut(stmt.blocks[goesOn ? 0 : 1]);
    if (isOneSided) guard(condition, goesOn);
    isShielded_ |= !isOneSided || !isUnderstood;
  }

  /// Whether nothing but its few bits limits a loaded value in it. A table need not be as long as those
  /// allow.
  bool restsOnType(const Expr* root, int level = 0) {
    constexpr int kMostLevels = 8;
    if (level > kMostLevels || analysis_.invariant(root) != nullptr || analysis_.analyze(root)) return false;
    const Expr* expr = analysis_.definition(root);
    const bool limits = expr->type->is(TypeKind::Int) &&
                        (expr->op == Op::Remainder || expr->op == Op::And || expr->op == Op::Minimum);
    return expr->isPlace() || (!limits && llvm::any_of(expr->operands, [&](const Expr* operand) {
             return restsOnType(operand, level + 1);
           }));
  }

  /// Leaves a check of several dimensions with those that need it. Returns whether none does.
  bool hoistParts(const Expr*& condition) {
    const Exprs parts = conjunctsOf(condition);
    if (parts.size() == 1) return false;
    condition = build_.boolean(true);
    for (const Expr* part : parts) {
      // Bounds that are not affine may be too wide, and the check has to stay in any case.
      const llvm::SaveAndRestore shielded(isShielded_, isShielded_ || !analysis_.understands(part));
      if (!hoist(part)) condition = build_.binary(Op::And, condition, part);
    }
    return condition->isConstant(1);
  }

  bool hoist(const Expr* condition) {
    if ((isShielded_ && daring_ == Daring::Careful) || !looksBounded(analysis_, condition)) return false;
    const Expr* test = analysis_.alwaysHolds(condition, guards_);
    const bool isGuess = isShielded_ || (test != nullptr && !test->isConstant() && restsOnType(condition));
    if (isGuess && daring_ == Daring::Careful) return false;
    if (test == nullptr || (canTest_ && !canTest_(test)) || !assumptions_.assume(test)) return false;
    ++hoisted.count;
    hoisted.isHopeful |= isGuess && !test->isConstant();
    return true;
  }

  /// Where `variable` has this value, `guard` holds.
  struct Implication {
    const Variable* variable;
    bool value;
    std::pair<const Expr*, bool> guard;
  };

  std::vector<Implication> implied_;
  Builder& build_;
  AffineAnalysis& analysis_;
  Assumptions& assumptions_;
  Daring daring_;
  llvm::function_ref<bool(const Expr*)> canTest_;
  Guards guards_;
  /// Whether control gets here only by a condition that `guards_` do not capture.
  bool isShielded_ = false;
};

}  // namespace

HoistedChecks hoistChecks(Builder build, Block& block, AffineAnalysis& analysis, Assumptions& assumptions,
                          Daring daring, llvm::function_ref<bool(const Expr*)> canTest) {
  CheckHoister hoister(build, analysis, assumptions, daring, canTest);
  hoister.visit(block);
  return hoister.hoisted;
}

}  // namespace toyc::lower

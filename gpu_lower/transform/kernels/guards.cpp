#include "gpu_lower/transform/kernels/guards.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool isLoopItself(const Stmt* stmt) { return isLoop(*stmt); }

class GuardTaker {
 public:
  explicit GuardTaker(Draft& draft) : draft_(draft), analysis_(draft.program(), draft.parallel) {}

  std::optional<Guard> run() {
    Substitution renamed;
    Block rest = clone(draft_.program(), draft_.body(), renamed);
    Block* inRest = &rest;
    Block body = draft_.body();
    bool hasOthers = false;
    while (!body.empty() && body.back()->kind == StmtKind::If && llvm::none_of(body, isLoopItself)) {
      const Stmt& branch = *body.back();
      const size_t taken = anyStmt(branch.blocks[0], isLoop) ? 0 : 1;
      body.pop_back();
      if (anyStmt(branch.blocks[1 - taken], isLoop) || anyStmt(body, isLoop) || !onlyComputes(body) ||
          !assignedOutside(body).empty() || !add(branch.operands[0], taken == 0))
        return std::nullopt;
      hasOthers |= !branch.blocks[1 - taken].empty();
      inRest = &inRest->back()->blocks[taken];
      llvm::append_range(body, branch.blocks[taken]);
    }
    if (inRest == &rest || mayFail(draft_.body()) || breaksOut(body) ||
        anyExpr(body, [&](const Expr* expr) { return isLoad(expr) && !isInside(expr); }))
      return std::nullopt;
    for (const Expr* test : tests_) draft_.require(test);
    inRest->clear();
    if (hasOthers) guard_.rest = std::move(rest);
    draft_.body() = withExceptions(body);
    return std::move(guard_);
  }

 private:
  bool isInside(const Expr* load) {
    const BufferAccess access = draft_.resolve(load);
    return access && tests_.emplace_back(draft_.alwaysInside(analysis_, access)) != nullptr;
  }

  bool add(const Expr* condition, bool outcome) {
    const Expr& test = *analysis_.definition(condition);
    if (test.op == Op::Not) return add(test[0], !outcome);
    const bool isConjunction = test.op == (outcome ? Op::And : Op::Or) ||
                               (outcome && test.op == Op::Conditional && test[2]->isConstant(0));
    if (isConjunction) return add(test[0], outcome) && add(test[1], outcome);
    if (test.op == (outcome ? Op::NotEqual : Op::Equal) && analysis_.understands(&test)) {
      inequalities_.push_back(outcome ? condition : Builder(draft_.program()).unary(Op::Not, condition));
      return isTimeless(condition);
    }
    const std::optional<Affine> slack = slackOf(analysis_, &test, outcome, tests_);
    return slack && llvm::all_of(guard_.slacks.emplace_back(*slack).terms, [&](const Affine::Term& term) {
             return term.coefficient.constant() &&
                    llvm::is_contained(draft_.parallel.loop->indices, term.counter);
           });
  }

  /// An iteration that `!=` excludes computes as the others do, and skips what follows that.
  Block withExceptions(const Block& body) const {
    if (inequalities_.empty()) return body;
    Block computation;
    for (Stmt* stmt : body) {
      computation.push_back(stmt);
      if (onlyComputes({stmt}) && assignedOutside(computation).empty()) continue;
      computation.pop_back();
      break;
    }
    Emitter build(draft_.program(), draft_.parallel.span, &computation);
    const Block effects(body.begin() + std::ssize(computation), body.end());
    build.branch(build.all(inequalities_), [&] { build.append(effects); });
    return computation;
  }

  Draft& draft_;
  AffineAnalysis analysis_;
  Guard guard_;
  Exprs inequalities_;
  Exprs tests_;
};

}  // namespace

std::optional<Affine> slackOf(AffineAnalysis& analysis, const Expr* condition, bool outcome, Exprs& tests) {
  const Expr& test = *analysis.definition(condition);
  if (test.op == Op::Not) return slackOf(analysis, test[0], !outcome, tests);
  if ((test.op != Op::Less && test.op != Op::LessEqual) || !test[0]->type->is(TypeKind::Int) ||
      !test[0]->type->isSigned || test[0]->type->bits != 64)
    return std::nullopt;
  std::array<Affine, 2> sides;
  for (const size_t side : {0, 1}) {
    const std::optional<Affine> form = analysis.analyze(test[side]);
    const std::optional<Bounds> bounds = form ? analysis.bounds(*form) : std::nullopt;
    if (!form || !bounds) return std::nullopt;
    sides.at(side) = *form;
    tests.push_back(bounds->areValid);
  }
  Affine slack = outcome ? sides[1] - sides[0] : sides[0] - sides[1];
  slack.offset = slack.offset - ((test.op == Op::Less) == outcome ? 1 : 0);
  return slack;
}

std::optional<Guard> takeGuard(Draft& draft) { return GuardTaker(draft).run(); }

}  // namespace toyc::lower

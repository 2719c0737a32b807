#include "gpu_lower/transform/kernels/interior.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/kernels/guards.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Looking through constants can double a condition's size at each step.
constexpr int kMostLevels = 10;

class InteriorFinder {
 public:
  explicit InteriorFinder(Draft& draft)
      : draft_(draft),
        build_(draft.program(), draft.parallel.span, &checks_),
        analysis_(draft.program(), draft.parallel) {}

  size_t run() {
    visit(draft_.body());
    checkLimits();
    limitPositions();
    const size_t count = checks_.size() + conversions_;
    draft_.body().insert(draft_.body().begin(), checks_.begin(), checks_.end());
    if (count != 0) simplify(draft_.program(), draft_.body());
    return count;
  }

 private:
  void visit(const Block& block) {
    for (Stmt* stmt : block) {
      forEachOperand(*stmt, [&](const Expr*& operand) {
        operand = rewrite(draft_.program(), operand, [&](const Expr* expr) { return choose(expr); });
      });
      if (stmt->kind == StmtKind::If) {
        const bool outcome = estimateSize(stmt->blocks[0]) >= estimateSize(stmt->blocks[1]);
        if (assume(stmt->operands[0], outcome)) {
          stmt->operands[0] = build_.boolean(outcome);
          stmt->blocks[outcome ? 1 : 0].clear();
        }
      }
      for (const Block& inner : stmt->blocks) visit(inner);
    }
  }

  /// Only a choice between loading and not is worth making.
  const Expr* choose(const Expr* expr) {
    if (expr->op == Op::Minimum || expr->op == Op::Maximum || expr->op == Op::Remainder)
      return unlimited(expr);
    if (expr->op != Op::Conditional) return expr;
    const bool outcome = anyExpr((*expr)[1], isLoad);
    return outcome != anyExpr((*expr)[2], isLoad) && assume((*expr)[0], outcome) ? (*expr)[outcome ? 1 : 2]
                                                                                 : expr;
  }

  /// A position that is clamped to a grid or wrapped around it, as it is where that does nothing.
  const Expr* unlimited(const Expr* expr) {
    if (expr->type != build_.types.integer()) return expr;
    const size_t side =
        expr->op != Op::Remainder && draft_.atLaunch(analysis_, (*expr)[0]) != nullptr ? 1 : 0;
    const Expr* limit = draft_.atLaunch(analysis_, (*expr)[1 - side]);
    std::optional<Affine> position = analysis_.analyze((*expr)[side]);
    if (limit == nullptr || !position || position->isInvariant() || alongOneIndex((*expr)[side]) == nullptr ||
        !(position->terms[0].coefficient == 1))
      return expr;
    if (expr->op != Op::Remainder) {
      const Value value = build_(position->toExpr(build_));
      check(expr->op == Op::Minimum ? value <= limit : value >= limit, true);
      return (*expr)[side];
    }
    const std::optional<Affine> period = analysis_.analyze(limit);
    if (!period || limit->isConstant()) return expr;
    if ((position->offset - period->offset).terms().size() < position->offset.terms().size())
      *position = *position - *period;
    const Expr* value = position->toExpr(build_);
    check(build_.binary(Op::InRange, value, build_(limit).max(0).min(kInt32Max)), true);
    return value;
  }

  bool assume(const Expr* condition, bool outcome) {
    const Expr* test = inIndices(condition, 0);
    if (test == nullptr || draft_.launch().isInvariant(test)) return false;
    check(test, outcome);
    return true;
  }

  /// Tests that bound one index all become one, against limits that the host finds.
  void check(const Expr* test, bool outcome) {
    if (test->op == Op::Not) return check((*test)[0], !outcome);
    const bool isShortCircuit =
        test->op == Op::Conditional && (*test)[outcome ? 2 : 1]->isConstant(outcome ? 0 : 1);
    if (isShortCircuit || test->op == (outcome ? Op::And : Op::Or)) {
      check((*test)[0], outcome);
      return check((*test)[isShortCircuit && !outcome ? 2 : 1], outcome);
    }
    if (test->op == Op::InRange && outcome) {
      check(build_((*test)[0]) >= 0, true);
      return check(build_((*test)[0]) < (*test)[1], true);
    }
    Exprs tests;
    const std::optional<Affine> slack = slackOf(analysis_, test, outcome, tests);
    const int64_t sign =
        slack && slack->terms.size() == 1 ? slack->terms[0].coefficient.constant().value_or(0) : 0;
    if (!slack || std::abs(sign) != 1 || !draft_.launch().isInvariant(build_.all(tests)))
      return build_.check(outcome ? build_(test) : !build_(test), {});
    Limits& limits = limits_
                         .try_emplace(slack->terms[0].counter,
                                      Limits{build_.int64(0), build_.int64(kNarrowCount), build_.all({})})
                         .first->second;
    const Value offset = build_(slack->offset.toExpr(build_));
    limits.areValid = limits.areValid & build_.all(tests);
    sign > 0 ? limits.least = limits.least.max(offset * -1) : limits.greatest = limits.greatest.min(offset);
  }

  void checkLimits() {
    for (const auto& [index, limits] : limits_) {
      const Value least = draft_.launch().pin(limits.least.min(kNarrowCount));
      const Value size =
          limits.areValid.select((limits.greatest.max(-1) - least + 1).max(0), build_.int64(0));
      build_.check(build_.binary(Op::InRange, build_(index).narrow() - least.narrow(), size.narrow()), {});
    }
  }

  /// Assumes that a real which becomes a position is small, and so makes the arithmetic on it narrow.
  void limitPositions() {
    llvm::DenseSet<const Variable*> positions;
    const std::function<void(const Expr*)> follow = [&](const Expr* expr) {
      if (!expr->type->is(TypeKind::Int) || isLoad(expr)) return;
      if (expr->variable != nullptr && positions.insert(expr->variable).second)
        follow(analysis_.definition(expr));
      for (const Expr* operand : expr->operands) follow(operand);
    };
    forEachExpr(draft_.body(), [&](const Expr* expr) {
      if (const BufferAccess access = draft_.resolve(expr)) follow(access.offset);
    });
    draft_.body() = build_.collect([&] {
      for (Stmt* stmt : draft_.body()) {
        if (isTimelessConstant(*stmt) && positions.contains(stmt->variable))
          stmt->operands[0] =
              rewrite(build_.program, stmt->operands[0], [&](const Expr* expr) { return limited(expr); });
        build_.block->push_back(stmt);
      }
    });
  }

  const Expr* limited(const Expr* expr) {
    if (expr->op != Op::Convert || expr->type != build_.types.integer() ||
        !(*expr)[0]->type->is(TypeKind::Real) || !isSpeculable(expr))
      return expr;
    ++conversions_;
    const Value narrow = build_.let(build_((*expr)[0]).narrow());
    const Value small = build_.let(narrow.max(-kNarrowCount / 2).min(kNarrowCount / 2));
    build_.check(small.equals(narrow), {});
    return small.wide();
  }

  /// The condition in terms of the loop's indices, if it is a test for borders.
  const Expr* inIndices(const Expr* condition, int level) {
    if (const Expr* invariant = draft_.atLaunch(analysis_, condition)) return invariant;
    Expr test = *analysis_.definition(condition);
    const bool compares = test.op >= Op::Equal && test.op <= Op::InRange;
    const bool combines =
        test.op == Op::And || test.op == Op::Or || test.op == Op::Not || test.op == Op::Conditional;
    if (level > kMostLevels || !(compares || combines)) return nullptr;
    if (compares &&
        (test[0]->type != build_.types.integer() ||
         (draft_.atLaunch(analysis_, test[0]) == nullptr && draft_.atLaunch(analysis_, test[1]) == nullptr)))
      return nullptr;
    for (const Expr*& operand : test.operands) {
      operand = compares ? alongOneIndex(operand) : inIndices(operand, level + 1);
      if (operand == nullptr) return nullptr;
    }
    return build_.fold(std::move(test));
  }

  const Expr* alongOneIndex(const Expr* value) {
    const std::optional<Affine> form = analysis_.analyze(value);
    if (!form || !form->narrowings.empty() || form->terms.size() > 1) return nullptr;
    const bool isIndex =
        form->isInvariant() || llvm::is_contained(draft_.parallel.loop->indices, form->terms[0].counter);
    return isIndex ? form->toExpr(build_) : nullptr;
  }

  struct Limits {
    Value least;
    Value greatest;
    Value areValid;
  };

  Draft& draft_;
  llvm::MapVector<Variable*, Limits> limits_;
  size_t conversions_ = 0;
  Block checks_;
  Emitter build_;
  AffineAnalysis analysis_;
};

}  // namespace

size_t assumeInterior(Draft& draft) { return InteriorFinder(draft).run(); }

}  // namespace toyc::lower

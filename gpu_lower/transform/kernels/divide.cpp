#include "gpu_lower/transform/kernels/divide.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/positions.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/value_ranges.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool isSignedDivision(const Expr* expr) {
  return (expr->op == Op::Divide || expr->op == Op::Remainder) && expr->type->is(TypeKind::Int) &&
         expr->type->isSigned;
}

class Divider {
 public:
  explicit Divider(Draft& draft)
      : draft_(draft), launch_(draft.launch()), build_(launch_.host), known_(draft.parallel) {
    analysis_.emplace(draft.program(), known_);
  }

  size_t run() {
    forEachStmt(draft_.body(), [&](Stmt& stmt) {
      const Expr* original =
          stmt.kind == StmtKind::Declare && !stmt.operands.empty() ? stmt.operands[0] : nullptr;
      forEachOperand(stmt, [&](const Expr*& operand) { operand = replace(operand); });
      if (original != nullptr && stmt.variable->isConstant && original == tested_ &&
          original->op == Op::Remainder)
        treatAsCounter(stmt.variable, draft_.atLaunch(*analysis_, (*original)[1]));
    });
    return count_;
  }

 private:
  /// A position's remainder lies where the counter of a loop up to the divisor does, which makes the
  /// positions that are computed from it affine.
  void treatAsCounter(Variable* remainder, const Expr* divisor) {
    known_.blocks[kBody].push_back(draft_.program().make(
        Stmt{.kind = StmtKind::For, .operands = {divisor}, .blocks = {{}}, .variable = remainder}));
    analysis_.emplace(draft_.program(), known_);
  }

  /// Each replacement repeats its dividend, so only the innermost divisions of an expression are replaced.
  const Expr* replace(const Expr* expr) {
    if (!anyExpr(expr, isSignedDivision) || draft_.atLaunch(*analysis_, expr) != nullptr) return expr;
    Expr copy = *expr;
    for (const Expr*& operand : copy.operands) operand = replace(operand);
    if (copy.operands != expr->operands) return build_.fold(std::move(copy));
    const Expr* divisor = isSignedDivision(expr) ? draft_.atLaunch(*analysis_, (*expr)[1]) : nullptr;
    return divisor != nullptr && !divisor->isConstant() ? multiply(expr, launch_.pin(build_(divisor).wide()))
                                                        : expr;
  }

  /// Whether it is a small value plus a little: a remainder by a size, as with the neighbour of a cell that
  /// data chose, or what its type or a clamp limits.
  bool isNearSmall(const Expr* value) {
    const Expr* sum = analysis_->definition(value);
    const Expr* shift =
        sum->op == Op::Add || sum->op == Op::Subtract ? draft_.atLaunch(*analysis_, (*sum)[1]) : nullptr;
    if (shift == nullptr) return isAlwaysNarrow(*analysis_, value);
    const Expr* base = analysis_->definition((*sum)[0]);
    const Expr* limit = base->op == Op::Remainder && dividesPosition(*analysis_, base)
                            ? draft_.atLaunch(*analysis_, (*base)[1])
                            : nullptr;
    if (limit == nullptr && valuesOf(*analysis_, base).getMinSignedBits() > 31) return false;
    for (const Expr* part : {limit != nullptr ? limit : shift, shift})
      draft_.require((build_(part) > -kNarrowCount) & (build_(part) < kNarrowCount));
    return true;
  }

  const Expr* multiply(const Expr* division, Value divisor) {
    ++count_;
    const Value dividend = build_((*division)[0]);
    const auto finish = [&](Value whole, Value quotient) {
      return (division->op == Op::Divide ? quotient : whole - (quotient * divisor.to(whole->type)))
          .to(division->type);
    };
    const bool isPosition = dividesPosition(*analysis_, division);
    if (const std::optional<Bounds> bounds = isPosition ? analysis_->bounds(dividend) : std::nullopt) {
      draft_.require(build_(bounds->areValid) & (build_(bounds->least) >= 0) &
                     (build_(bounds->greatest) <= kInt32Max) & (divisor >= 1) & (divisor <= kInt32Max));
      tested_ = division;
      return finish(dividend.narrow(), launch_.divideSmall(dividend.narrow(), divisor));
    }
    // The modulus of a hash may have any size.
    if (!isPosition || division->op == Op::Divide)
      return finish(dividend.wide(), launch_.divide(dividend.wide(), divisor));
    draft_.require((divisor >= 2) & (divisor <= kInt32Max));
    const bool isNarrow = dividend->type->bits < 64 || isNearSmall(dividend);
    return launch_.remainderBySize(isNarrow ? dividend.narrow() : dividend, divisor).to(division->type);
  }

  Draft& draft_;
  LaunchValues& launch_;
  Emitter& build_;
  /// The loop as the analysis sees it.
  Stmt known_;
  std::optional<AffineAnalysis> analysis_;
  /// The last division whose operands the launch tests.
  const Expr* tested_ = nullptr;
  size_t count_ = 0;
};

}  // namespace

size_t divideByMultiplying(Draft& draft) { return Divider(draft).run(); }

}  // namespace toyc::lower

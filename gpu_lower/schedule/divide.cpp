#include "gpu_lower/schedule/divide.h"

#include "gpu_lower/schedule/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A larger factor suggests a hash, which would fail the launch's test and so lose every other optimization.
constexpr int64_t kLargestFactor = 16;

bool looksLikePosition(const Affine& value) {
  for (const Affine::Term& term : value.terms) {
    const std::optional<int64_t> factor = term.coefficient.constant();
    if (!factor || *factor < 0 || *factor > kLargestFactor) return false;
  }
  return value.offset.constantTerm() >= 0;
}

}  // namespace

size_t divideByMultiplying(Draft& draft) {
  AffineAnalysis analysis(draft.program(), draft.parallel);
  LaunchValues& launch = draft.launch();
  Emitter& build = launch.host;
  size_t count = 0;
  rewrite(draft.program(), draft.body(), [&](const Expr* expr) -> const Expr* {
    const bool divides = expr->op == Op::Divide || expr->op == Op::Remainder;
    if (!divides || !expr->type->is(TypeKind::Int) || !expr->type->isSigned) return expr;
    const Expr* invariant = draft.atLaunch(analysis, (*expr)[1]);
    // Each replacement repeats its dividend, so that must be cheap.
    const bool isCostly = anyExpr((*expr)[0], [](const Expr* part) {
      return isLoad(part) || part->op == Op::Conditional || part->op == Op::MultiplyHigh;
    });
    if (invariant == nullptr || invariant->isConstant() || isCostly || draft.atLaunch(analysis, (*expr)[0]) != nullptr)
      return expr;

    ++count;
    const Value divisor = launch.pin(build(invariant).wide());
    Value dividend = build((*expr)[0]).wide();
    const std::optional<Affine> form = analysis.analyze((*expr)[0]);
    const std::optional<Bounds> bounds = form && looksLikePosition(*form) ? analysis.bounds(*form) : std::nullopt;
    if (bounds) {
      draft.require(build(bounds->areValid) & (build(bounds->least) >= 0) & (build(bounds->greatest) <= kInt32Max) &
                    (divisor >= 1) & (divisor <= kInt32Max));
      dividend = dividend.narrow();
    }
    const Value quotient = bounds ? launch.divideSmall(dividend, divisor) : launch.divide(dividend, divisor);
    return (expr->op == Op::Divide ? quotient : dividend - (quotient * divisor.to(dividend->type))).to(expr->type);
  });
  return count;
}

}  // namespace toyc::lower

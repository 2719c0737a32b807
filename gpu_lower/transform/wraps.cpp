#include "gpu_lower/transform/wraps.h"

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/positions.h"

namespace toyc::lower {
namespace {

using namespace ir;

class WrapFinder {
 public:
  WrapFinder(Builder& build, AffineAnalysis& analysis) : build_(build), analysis_(analysis) {}

  /// The Remainder to which `expr` adds the divisor wherever it is negative, given a positive divisor; or
  /// null.
  const Expr* find(const Expr* expr) {
    if (expr->op == Op::Remainder) {
      const Expr* inner = raised((*expr)[0]);
      return inner != nullptr && equal((*inner)[1], (*expr)[1]) ? inner : nullptr;
    }
    const Expr* inner = expr->op == Op::Conditional ? raised((*expr)[1]) : nullptr;
    const bool isWrap = inner != nullptr && equal(analysis_.definition((*expr)[2]), inner) &&
                        outcomeFor((*expr)[0], inner, -1) == true &&
                        outcomeFor((*expr)[0], inner, 0) == false &&
                        outcomeFor((*expr)[0], inner, 1) == false;
    return isWrap ? inner : nullptr;
  }

 private:
  /// For `x % n + n`, the remainder.
  const Expr* raised(const Expr* value) {
    const Expr& sum = *analysis_.definition(value);
    if (sum.op != Op::Add || sum.type != build_.types.integer()) return nullptr;
    for (const size_t side : {0, 1}) {
      const Expr* inner = analysis_.definition(sum[side]);
      if (inner->op == Op::Remainder && isTimeless(inner) && equal((*inner)[1], sum[1 - side])) return inner;
    }
    return nullptr;
  }

  /// Of a condition that only compares the remainder and its divisor with zero, where the first has this
  /// sign.
  std::optional<bool> outcomeFor(const Expr* condition, const Expr* remainder, int64_t sign) {
    const Expr* outcome = rewrite(build_.program, analysis_.definition(condition), [&](const Expr* expr) {
      if (expr->op < Op::Equal || expr->op > Op::LessEqual || !(*expr)[1]->isConstant(0)) return expr;
      const bool isRemainder = equal(analysis_.definition((*expr)[0]), remainder);
      return isRemainder || equal((*expr)[0], (*remainder)[1])
                 ? build_.binary(expr->op, build_.constant(isRemainder ? sign : 1), (*expr)[1])
                 : expr;
    });
    return outcome->isConstant() ? std::optional(outcome->integer != 0) : std::nullopt;
  }

  Builder& build_;
  AffineAnalysis& analysis_;
};

}  // namespace

const Expr* findWrappedRemainder(Builder& build, AffineAnalysis& analysis, const Expr* expr) {
  return WrapFinder(build, analysis).find(expr);
}

size_t straightenWraps(Builder build, const Block& block, AffineAnalysis& analysis,
                       Assumptions& assumptions) {
  WrapFinder finder(build, analysis);
  size_t count = 0;
  rewrite(build.program, block, [&](const Expr* expr) -> const Expr* {
    const Expr* remainder = finder.find(expr);
    const Expr* period = remainder != nullptr ? analysis.invariant((*remainder)[1]) : nullptr;
    if (period == nullptr || !looksLikePosition(analysis, (*remainder)[0])) return expr;
    const std::optional<Bounds> bounds = analysis.bounds((*remainder)[0]);
    const Value size(build, period);
    if (!bounds || !assumptions.assume((size >= 1) & (size <= INT32_MAX) & bounds->areValid &
                                       (size + bounds->least >= 0)))
      return expr;
    ++count;
    return (Value(build, (*remainder)[0]) + (*remainder)[1]) % (*remainder)[1];
  });
  return count;
}

}  // namespace toyc::lower

#include "gpu_lower/model/loop_ranges.h"

#include <llvm/ADT/STLExtras.h>

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kLargestConstant = 1 << 20;
constexpr int64_t kLongestPeriod = 8;
constexpr int kMostLevels = 10;

class EndFinder {
 public:
  EndFinder(AffineAnalysis& analysis, const Expr* start) : analysis_(analysis), start_(start) {}

  /// For a count that is at most `bound - start + shift + 1`.
  std::optional<RangeEnd> ofUnitSteps(const Expr* count, int level = 0) {
    const Expr& expr = *analysis_.definition(count);
    if (level > kMostLevels || expr.operands.size() != 2) return std::nullopt;
    if (expr.op == Op::Subtract)
      return isStart(expr[1]) ? std::optional(RangeEnd{expr[0], -1}) : std::nullopt;
    const bool isShifted = expr.op == Op::Add && expr[1]->isConstant() &&
                           expr[1]->integer < kLargestConstant && expr[1]->integer > -kLargestConstant;
    std::optional<RangeEnd> end = isShifted ? ofUnitSteps(expr[0], level + 1) : std::nullopt;
    if (end) end->shift += expr[1]->integer;
    return end;
  }

  /// For `if bound < start then 0 else (bound - start) / stride + 1`, which may be converted and limited.
  std::optional<RangeEnd> ofStrides(const Expr* count, int64_t stride) {
    const Expr& choice = *analysis_.definition(count);
    if (choice.op != Op::Conditional || !choice[1]->isConstant(0)) return std::nullopt;
    const Expr& isEmpty = *analysis_.definition(choice[0]);
    const Expr& sum = *analysis_.definition(choice[2]);
    if (isEmpty.op != Op::Less || !isStart(isEmpty[1]) || sum.op != Op::Add || !sum[1]->isConstant(1))
      return std::nullopt;
    const Expr& quotient = *bare(sum[0]);
    if (quotient.op != Op::Divide || !quotient[1]->isConstant(stride)) return std::nullopt;
    const Expr& span = *bare(quotient[0]);
    return span.op == Op::Subtract && isStart(span[1]) && equal(span[0], isEmpty[0])
               ? std::optional(RangeEnd{span[0]})
               : std::nullopt;
  }

 private:
  bool isStart(const Expr* expr) const { return isTimeless(start_) && equal(expr, start_); }

  const Expr* bare(const Expr* value) const {
    const Expr* expr = analysis_.definition(value);
    const bool changesSign = expr->op == Op::Convert && expr->type->bits == 64 &&
                             (*expr)[0]->type->is(TypeKind::Int) && (*expr)[0]->type->bits == 64;
    const bool limits = expr->op == Op::Minimum && (*expr)[1]->isConstant(INT64_MAX - 1);
    return changesSign || limits ? bare((*expr)[0]) : expr;
  }

  AffineAnalysis& analysis_;
  const Expr* start_;
};

}  // namespace

std::optional<RangeEnd> findRangeEnd(AffineAnalysis& analysis, const Expr* start, const Affine::Term& steps) {
  const Expr* count = analysis.writtenCountOf(steps.counter);
  const int64_t stride = steps.coefficient.constant().value_or(0);
  if (count == nullptr || stride < 1) return std::nullopt;
  EndFinder finder(analysis, start);
  return stride == 1 ? finder.ofUnitSteps(analysis.unclamped(count)) : finder.ofStrides(count, stride);
}

bool variesPeriodically(AffineAnalysis& analysis, const Expr* value, int level) {
  if (analysis.invariant(value) != nullptr) return true;
  const Expr& expr = *analysis.definition(value);
  if ((expr.op == Op::Remainder || expr.op == Op::And) && expr[1]->isConstant() && expr[1]->integer > 0 &&
      expr[1]->integer <= kLongestPeriod)
    return analysis.analyze(expr[0]).has_value();
  return !expr.isPlace() && level < kMostLevels &&
         llvm::all_of(
             expr.operands,
             [&](const Expr* operand) { return variesPeriodically(analysis, operand, level + 1); });
}

}  // namespace toyc::lower

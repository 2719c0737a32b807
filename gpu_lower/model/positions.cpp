#include "gpu_lower/model/positions.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/bounds.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kLargestFactor = 16;
/// Looking through constants can double an expression's size at each step.
constexpr int kMostLevels = 14;

bool isBounded(AffineAnalysis& analysis, const Expr* expr, int level);

bool isPosition(AffineAnalysis& analysis, const Expr* division, int level) {
  const std::optional<Affine> dividend = analysis.analyze((*division)[0]);
  if (!dividend) return isBounded(analysis, (*division)[0], level);
  const bool hashes = llvm::any_of(dividend->terms, [](const Affine::Term& term) {
    const int64_t factor = term.coefficient.constant().value_or(0);
    return factor > kLargestFactor || factor < -kLargestFactor;
  });
  // A periodic neighbour is written `(i - 1 + n) % n` just because `i - 1` may be negative.
  const std::optional<Affine> divisor = analysis.analyze((*division)[1]);
  const bool addsDivisor =
      divisor && (dividend->offset - divisor->offset).terms().size() < dividend->offset.terms().size();
  return !hashes && (addsDivisor || dividend->offset.constantTerm() >= 0);
}

bool isBounded(AffineAnalysis& analysis, const Expr* expr, int level) {
  if (analysis.invariant(expr) != nullptr || analysis.analyze(expr)) return true;
  const Expr* defined = analysis.definition(expr);
  if (level > kMostLevels || (defined->op == Op::Conditional && defined->type->is(TypeKind::Int)))
    return false;
  if (defined->op == Op::Remainder) return isPosition(analysis, defined, level + 1);
  return defined->isPlace() || llvm::all_of(defined->operands, [&](const Expr* operand) {
           return (defined->op == Op::InRange && findAffineChoice(analysis, operand)) ||
                  isBounded(analysis, operand, level + 1);
         });
}

/// Whether it counts up from minus something, as the offsets around a cell do.
bool isInWindow(AffineAnalysis& analysis, const Expr* value) {
  const std::optional<Affine> form = analysis.analyze(value);
  return form && form->terms.size() == 1 && form->terms[0].coefficient == 1 &&
         form->offset.terms().size() == 1 && form->offset.terms()[0].factor < 0;
}

}  // namespace

bool looksBounded(AffineAnalysis& analysis, const Expr* expr) { return isBounded(analysis, expr, 0); }

bool looksLikePosition(AffineAnalysis& analysis, const Expr* value, int level) {
  if (const std::optional<Affine> form = analysis.analyze(value)) {
    return llvm::all_of(form->terms, [](const Affine::Term& term) {
      return std::abs(term.coefficient.constant().value_or(kLargestFactor + 1)) <= kLargestFactor;
    });
  }
  const Expr* defined = analysis.definition(value);
  if (defined->op == Op::Multiply && equal((*defined)[0], (*defined)[1]))
    return isInWindow(analysis, (*defined)[0]);
  const bool keepsSize =
      llvm::is_contained({Op::Minimum, Op::Maximum, Op::Add, Op::Subtract, Op::Conditional}, defined->op);
  const bool shrinks = llvm::is_contained({Op::Divide, Op::Remainder, Op::ShiftRight}, defined->op);
  if ((!keepsSize && !shrinks) || level >= kMostLevels) return false;
  const llvm::ArrayRef<const Expr*> operands = defined->operands;
  return llvm::all_of(shrinks ? operands.take_front() : operands.take_back(2),
                      [&](const Expr* operand) { return looksLikePosition(analysis, operand, level + 1); });
}

bool dividesPosition(AffineAnalysis& analysis, const Expr* division) {
  return isPosition(analysis, division, 0);
}

}  // namespace toyc::lower

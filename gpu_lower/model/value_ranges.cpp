#include "gpu_lower/model/value_ranges.h"

namespace toyc::lower {
namespace {

using namespace ir;
using llvm::ConstantRange;

constexpr unsigned kBits = 64;
constexpr int kMostOperators = 200;

ConstantRange valuesOfType(const Type* type) {
  const auto all = ConstantRange::getFull(type->is(TypeKind::Bool)  ? 1
                                          : type->is(TypeKind::Int) ? type->bits
                                                                    : kBits);
  return all.getBitWidth() == kBits ? all : type->isSigned ? all.signExtend(kBits) : all.zeroExtend(kBits);
}

class RangeFinder {
 public:
  explicit RangeFinder(const AffineAnalysis& analysis) : analysis_(analysis) {}

  ConstantRange of(const Expr* root) {
    const Expr* expr = analysis_.definition(root);
    const ConstantRange whole = valuesOfType(expr->type);
    // A uint(64) that looks negative is ordered otherwise.
    if (!expr->type->is(TypeKind::Int) || (expr->type->bits == kBits && !expr->type->isSigned)) return whole;
    if (expr->isConstant()) return {llvm::APInt(kBits, expr->integer, true)};
    if (const auto known = known_.find(expr); known != known_.end()) return known->second;
    const ConstantRange exact = --operators_ < 0 ? whole : compute(*expr);
    return known_.try_emplace(expr, whole.contains(exact) ? exact : whole).first->second;
  }

 private:
  ConstantRange compute(const Expr& expr) {
    const auto part = [&](size_t index) { return of(expr[index]); };
    const auto amount = [&] { return part(1).binaryAnd(llvm::APInt(kBits, expr.type->bits - 1)); };
    switch (expr.op) {
      case Op::Convert:
        return part(0);
      case Op::Add:
        return part(0).add(part(1));
      case Op::Subtract:
        return part(0).sub(part(1));
      case Op::Multiply:
        return part(0).multiply(part(1));
      case Op::Divide:
        return part(0).sdiv(part(1));
      case Op::Remainder:
        return part(0).srem(part(1));
      case Op::Negate:
        return ConstantRange(llvm::APInt::getZero(kBits)).sub(part(0));
      case Op::Absolute:
        return part(0).abs();
      case Op::Minimum:
        return part(0).smin(part(1));
      case Op::Maximum:
        return part(0).smax(part(1));
      case Op::And:
        return part(0).binaryAnd(part(1));
      case Op::Or:
        return part(0).binaryOr(part(1));
      case Op::ShiftLeft:
        return part(0).shl(amount());
      case Op::ShiftRight:
        return part(0).ashr(amount());
      case Op::Conditional:
        return part(1).unionWith(part(2), ConstantRange::Signed);
      default:
        return ConstantRange::getFull(kBits);
    }
  }

  const AffineAnalysis& analysis_;
  llvm::DenseMap<const Expr*, ConstantRange> known_;
  int operators_ = kMostOperators;
};

}  // namespace

ConstantRange valuesOf(const AffineAnalysis& analysis, const Expr* expr) {
  return RangeFinder(analysis).of(expr);
}

bool isAlwaysNarrow(const AffineAnalysis& analysis, const Expr* expr) {
  const ConstantRange values = valuesOf(analysis, expr);
  return !values.isEmptySet() && values.getMinSignedBits() <= 32;
}

}  // namespace toyc::lower

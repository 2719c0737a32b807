#include "gpu_lower/capture/launch_values.h"

#include <algorithm>

#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

Value LaunchValues::pin(const Expr* expr) {
  if (expr->isConstant() || (expr->op == Op::Variable && owns(expr->variable))) return host(expr);
  const Expr*& constant = pinned_[expr];
  if (constant != nullptr) return host(constant);
  const Expr* guarded = rewrite(host.program, expr, [&](const Expr* node) {
    const bool divides = node->op == Op::Divide || node->op == Op::Remainder;
    if (!divides || !node->type->is(TypeKind::Int) || (*node)[1]->isConstant()) return node;
    const Value divisor = host((*node)[1]);
    return host.binary(node->op, (*node)[0], divisor.equals(0).select(host.constant(1, node->type), divisor));
  });
  constant = host.local(expr->type, guarded);
  constant->variable->isConstant = true;
  variables_.insert(constant->variable);
  return host(constant);
}

bool LaunchValues::isInvariant(const Expr* expr) const {
  if (expr->op == Op::Variable) return owns(expr->variable);
  if (expr->isConstant()) return true;
  // The runtime may redirect a pointer, so the kernel must derive others from it.
  if (holds(expr->type, TypeKind::Pointer)) return false;
  const bool isArithmetic = (expr->op >= Op::Add && expr->op <= Op::IsInstance) || expr->op == Op::Field;
  return isArithmetic && std::all_of(expr->operands.begin(), expr->operands.end(), [&](const Expr* operand) {
           return !operand->type->is(TypeKind::Pointer) && isInvariant(operand);
         });
}

// With s = ceil(log2 d) and m = floor(2^(31 + s) / d) + 1, which fits 32 bits, the error of n * m / 2^(31 +
// s) against n / d is under 1 / d for every n under 2^31.
Value LaunchValues::divideSmall(Value dividend, const Expr* divisor) {
  const Type* word = host.types.integer(32, false);
  if (divisor->isConstant()) return (dividend.to(word) / host.convert(divisor, word)).narrow();
  const Value limited = pin(host(divisor).max(1).min(kInt32Max));
  const Value shift = pin(limited.ceilLog2());
  const Value multiplier = pin((((host.int64(1) << (shift + 31)) / limited) + 1).to(word));
  const Value high = host(host.make(Op::MultiplyHigh, word, {dividend.to(word) * 2, multiplier}));
  return (high >> pin(shift.to(word))).narrow();
}

// As above, for the dividend's magnitude. The multiplier's numerator has up to 94 bits, so it is divided in
// halves.
Value LaunchValues::remainderBySize(Value dividend, const Expr* divisor) {
  const Type* word = host.types.integer(dividend->type->bits, false);
  const Value limited = pin(host(divisor).max(2).min(kInt32Max));
  const Value shift = pin(limited.ceilLog2());
  const Value numerator = pin(host.int64(1) << (shift + 31));
  Value multiplier = numerator / limited;
  if (word->bits == 64) multiplier = (multiplier << 32) + (((numerator % limited) << 32) / limited);
  const Value sign = dividend >> (word->bits - 1);
  const Value magnitude = ((dividend ^ sign) - sign).to(word);
  const Value quotient =
      host(host.make(Op::MultiplyHigh, word, {magnitude, pin((multiplier + 1).to(word))})) >>
      pin((shift - 1).to(word));
  return ((magnitude.narrow() - (quotient.narrow() * limited.narrow())) ^ sign.narrow()) - sign.narrow();
}

Value LaunchValues::divide(Value dividend, const Expr* divisor) {
  if (divisor->isConstant()) return dividend / divisor;
  const Value isSmall = (host(divisor) > 0) & (host(divisor) <= kInt32Max);
  const Value limit = pin(isSmall.select(host.constant(kInt32Max), host.constant(0)));
  return host(host.binary(Op::InRange, dividend, limit))
      .select(divideSmall(dividend.narrow(), divisor).wide(), dividend / divisor);
}

}  // namespace toyc::lower

// `a <=> b` is a copy and two assignments. Where nothing could tell, the bytes are exchanged instead.

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

using Step = tree::DomainLink::Step;

/// Whether the program's own code runs when a value of this type is copied or assigned.
bool showsCopies(Context& context, const Type* type) {
  return !isPlain(context, type) && anyPart(type, [&](const Type* part) {
    return hasOwnCopier(context, part, "init=") || hasOwnCopier(context, part, "=");
  });
}

void swapByAssigning(Context& context, const Value& a, const Value& b) {
  const Value saved = temporary(context, context.build().snapshot(takeValue(context, a)));
  assign(context, a, b);
  assign(context, b, saved);
}

const ir::Expr* haveEqualDomains(Context& context, const Value& a, const Value& b) {
  tree::Builder& build = context.build();
  if (a.is(TypeKind::Domain)) return binary(context, "==", a, b).expr;
  const ir::Expr* areEqual = build.boolean(true);
  for (size_t i = 0; (a.is(TypeKind::Record) || a.is(TypeKind::Tuple)) && i < a.type->fields.size(); ++i) {
    areEqual = build.binary(
        Op::And, areEqual,
        haveEqualDomains(context, Value::data(build.field(a.expr, i)), Value::data(build.field(b.expr, i))));
  }
  return areEqual;
}

ir::Function* swapper(Context& context, const Type* type, Step step) {
  return helper(context, step == Step::Swap ? "swap" : "swap unequal", type, context.types.voidType(), [&] {
    const Value a = Value::data(addParameter(context, type, true), true);
    const Value b = Value::data(addParameter(context, type, true), true);
    const auto byBytes = [&] { exchangeBytes(context, a.expr, b.expr); };
    const auto byAssigning = [&] { swapByAssigning(context, a, b); };
    if (!compiles(context, byAssigning)) return byBytes();
    emitIf(context, step == Step::Swap ? context.build().boolean(false) : haveEqualDomains(context, a, b),
           byBytes, byAssigning);
  });
}

/// Views of the arrays, and other arrays over the same domains, would tell. Only the whole program shows
/// whether there are any.
void swapHoldersOfArrays(Context& context, const ir::Expr* a, const ir::Expr* b) {
  tree::Builder& build = context.build();
  tree::Region& region = build.append(tree::Region{build.collect([&] { exchangeBytes(context, a, b); })});
  const auto resolve = [=, &context, &region,
                        isSettled = std::make_shared<bool>()](const tree::DomainLink& link) {
    if (*isSettled) return;
    *isSettled = link.step == Step::Swap;
    ir::Function* function = swapper(context, a->type, link.step);
    region.body = context.build().collect([&] { context.build().call(function, {a, b}); });
  };
  for (const Step step : {Step::Swap, Step::SwapUnequal}) {
    for (const ir::Expr* place : {a, b}) addLink(context, {step, place}, resolve);
  }
  context.agenda.mayResize = true;
}

}  // namespace

void swap(Context& context, const Value& left, const Value& right) {
  if (!left.is(ValueKind::Sequence)) requireMutable(context, left, "swapped");
  if (!right.is(ValueKind::Sequence)) requireMutable(context, right, "swapped");
  if (left.is(TypeKind::Array) || left.is(ValueKind::Sequence) || isIrregularArray(context, left.type)) {
    return forEachInParallel(context, zip(context, {left, right}), {{.origin = ir::LoopOrigin::Assignment}},
                             [&](const Value& pair) { swap(context, pair.items[0], pair.items[1]); });
  }
  if (left.is(TypeKind::Record) && tryOperator(context, "<=>", {left, right})) return;
  const Value a = stabilize(context, left);
  const Value b = stabilize(context, right);
  if (a.type != b.type || a.is(TypeKind::Domain) || isIrregular(context, a) || showsCopies(context, a.type))
    return swapByAssigning(context, a, b);
  if (ir::holdsBuffer(a.type) && !context.sources.isLibrary(context.span()))
    return swapHoldersOfArrays(context, a.expr, b.expr);
  exchangeBytes(context, a.expr, b.expr);
}

}  // namespace toyc::sema

// Assigning a domain resizes the arrays that are declared over it. Records move, so their array fields are
// found from the domain field's name; every other array registers its address with the runtime.

#include "ir/walk.h"
#include "sema/aggregates.h"
#include "sema/arrays.h"
#include "sema/calls.h"
#include "sema/ownership.h"
#include "sema/statements.h"

namespace toyc::sema {
namespace {

constexpr Name kReason = "gpu-resize";

const ir::Expr* untypedAddress(Context& context, const ir::Expr* place) {
  return context.build().convert(context.build().addressOf(place),
                                 context.types.pointer(context.types.voidType(), true));
}

ir::Function* resizer(Context& context, const Type* array, bool isNested) {
  return helper(context, isNested ? "resize nested" : "resize", array, context.types.voidType(), [&] {
    const Value target = Value::data(addParameter(context, array, true), true);
    callCore(context, "_resize", {target, Value::data(addParameter(context, array->domain, true))});
    if (isNested) nestArrays(context, target.expr);
  });
}

/// The array fields that follow this place, if it is a record's domain field.
Exprs dependentsOf(Context& context, const ir::Expr* place) {
  Exprs arrays;
  if (place->op != Op::Field || !(*place)[0]->type->is(TypeKind::Record)) return arrays;
  for (const auto& [domain, array] : compositeOf(context, (*place)[0]->type)->dependents) {
    if (static_cast<int64_t>(domain) == place->integer)
      arrays.push_back(context.build().field((*place)[0], array));
  }
  return arrays;
}

}  // namespace

const Symbol* resizingDomainOf(Context& context, const Value& value) {
  if (value.is(ValueKind::Sequence))
    return value.sequence->domain != nullptr ? value.sequence->follows : nullptr;
  if (!value.is(ValueKind::Data)) return nullptr;
  const Symbol* symbol = value.owner;
  if (symbol == nullptr || !symbol->value.is(ValueKind::Data) || value.expr->op != Op::Variable ||
      value.expr->variable != symbol->value.expr->variable)
    return value.is(TypeKind::Domain) ? value.follows : nullptr;
  if (value.is(TypeKind::Array)) return symbol->domain;
  return value.is(TypeKind::Domain) && symbol->value.isMutable && context.facts.isAssigned(symbol->name)
             ? symbol
             : nullptr;
}

void watchDomain(Context& context, const Value& domain, const ir::Expr* array, bool isNested) {
  ir::Builder& build = context.build();
  context.watchedDomains.insert(ir::rootVariable(domain.expr));
  const ir::Expr* callback = build.fold({.op = Op::FunctionAddress,
                                         .type = context.types.pointer(context.types.voidType(), true),
                                         .function = resizer(context, array->type, isNested)});
  callRuntime(context, "toy_watch_domain", context.types.voidType(),
              {untypedAddress(context, domain.expr), untypedAddress(context, array), callback},
              "gpu-array-allocation");
}

void unwatchDomain(Context& context, const ir::Expr* array) {
  // No reason of its own: freeing the array comes next, and is what a kernel is refused for.
  callRuntime(context, "toy_unwatch_domain", context.types.voidType(), {untypedAddress(context, array)}, {});
}

void assignDomain(Context& context, const Value& domain, const Value& value) {
  ir::Builder& build = context.build();
  const ir::Expr* place = domain.expr;
  if (place->op == Op::Field) place = build.field(build.bind((*place)[0]), place->integer);
  if (place->op != Op::Field) place = build.bind(place);
  build.assign(place, initialValue(context, value, Value::of(domain.type)));
  const Exprs dependents = dependentsOf(context, place);
  if (!dependents.empty()) markCpuOnly(context, kReason);
  for (const ir::Expr* array : dependents) build.call(resizer(context, array->type, true), {array, place});
  const ir::Variable* root = ir::rootVariable(place);
  const bool isLocal = root != nullptr && !root->isReference && domain.owner != nullptr &&
                       domain.owner->scope->frame == context.frame;
  if (!isLocal || context.watchedDomains.contains(root))
    callRuntime(context, "toy_domain_changed", context.types.voidType(), {untypedAddress(context, place)},
                kReason);
}

void requireNoDependents(Context& context, const Value& place) {
  if (!place.is(TypeKind::Domain) || dependentsOf(context, place.expr).empty()) return;
  fail(context, code::kUnsupportedUse, place.span,
       "a 'ref' to a record's domain field that has arrays is not supported",
       "assign the field by its name, or use 'const ref'");
}

}  // namespace toyc::sema

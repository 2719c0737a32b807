// Gives names to the arguments of a proc.

#include "sema/names.h"
#include "sema/overloads.h"
#include "sema/ownership.h"
#include "sema/statements.h"
#include "sema/types.h"

namespace toyc::sema {
namespace {

void bindQueries(Context& context, Scope* scope, const ast::Expr* type, const Value& value) {
  if (type == nullptr || value.type == nullptr ||
      !context.facts.contains(type->span, SyntaxFacts::Fact::Query))
    return;
  const SaveAndRestore inside(context.frame->scope, scope);
  Value wanted;
  probe(context, [&] { wanted = analyzeType(context, *type); });
  match(context, wanted, value.type, scope, value.expr);
}

}  // namespace

FormalScope::FormalScope(Context& context, const Proc& proc)
    : context_(context), proc_(proc), scope_(makeScope(context, makeScope(context, proc.scope))) {}

void FormalScope::bind(const std::vector<Slot>& slots, size_t index, const Value& value) {
  const ast::Formal* formal = slots[index].formal;
  if (formal == nullptr) {
    Symbol* self = define(context_, scope_->parent, "this", proc_.declaration->nameSpan, value);
    scope_->parent->hasReceiver = true;
    if (self->value.owner == nullptr) self->value.owner = self;
    bindQueries(context_, scope_->parent, proc_.declaration->receiver, value);
    return;
  }
  if (variadic_.empty()) bindQueries(context_, scope_, formal->type, value);
  if (!formal->isVariadic) {
    bindNames(context_, scope_, formal->pattern, value);
    return;
  }
  variadic_.push_back(value.shared());
  if (index + 1 < slots.size() && slots[index + 1].formal == formal) return;
  const auto* count = formal->count != nullptr ? formal->count->as<ast::Query>() : nullptr;
  if (count != nullptr && !count->name.empty())
    define(context_, scope_, count->name, count->span,
           Value::param(context_.build().constant(std::ssize(variadic_))));
  define(context_, scope_, formal->pattern.name, formal->pattern.span,
         Value::pack(std::exchange(variadic_, {})));
}

Scope* bindFormals(Context& context, const Proc& proc, const std::vector<Slot>& slots, const Values& values) {
  FormalScope formals(context, proc);
  for (size_t i = 0; i < slots.size(); ++i) formals.bind(slots, i, values[i]);
  return formals.scope();
}

Value copyBackOnReturn(Context& context, const Value& argument, Intent intent, bool keepsAddress) {
  ir::Builder& build = context.build();
  const Type* type = argument.type;
  const bool isSimple = isPlain(context, type) && !ir::holds(type, TypeKind::Array) &&
                        !ir::holds(type, TypeKind::Atomic) && !ir::holds(type, TypeKind::Domain);
  const auto makeDefault = [&] { return defaultValue(context, Value::of(type)); };
  const bool resets = intent == Intent::Out && (hasZeroDefault(context, type) ||
                                                (isSimple && compiles(context, [&] { makeDefault(); })));
  if (keepsAddress || (!isSimple && !type->is(TypeKind::String))) {
    if (resets) assign(context, argument, Value::data(makeDefault()));
    return argument;
  }
  const Value own =
      Value::data(build.local(type, resets ? makeDefault() : takeValue(context, argument)), true);
  own.expr->variable->name = std::exchange(argument.expr->variable->name, {});
  releaseLater(context, own.expr);
  addCleanup(context, [&context, argument, own] {
    if (!context.frame->isUnwinding) assign(context, argument, own);
  });
  return own;
}

Values valuesOf(const std::vector<Slot>& slots) {
  Values values;
  for (const Slot& slot : slots) values.push_back(slot.value);
  return values;
}

}  // namespace toyc::sema

// Gives names to the arguments of a proc.

#include <llvm/ADT/SmallVector.h>

#include "frontend/walk.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/overloads.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

void bindQueries(Context& context, Scope* scope, const ast::Expr* type, const Value& value) {
  if (type == nullptr || value.type == nullptr || !ast::holds(*type, ast::ExprKind::Query)) return;
  const SaveAndRestore inside(context.frame->scope, scope);
  Value wanted;
  probe(context, [&] { wanted = analyzeType(context, *type); });
  match(context, wanted, value.type, scope, value.expr);
}

}  // namespace

bool takesCount(const ast::ProcDecl& proc, size_t count) {
  const size_t needed = std::ranges::count(proc.formals, nullptr, &ast::Formal::defaultValue);
  return count >= needed &&
         (count <= proc.formals.size() || std::ranges::any_of(proc.formals, &ast::Formal::isVariadic));
}

std::string assignArguments(const ast::ProcDecl& proc, const std::vector<Name>& names, size_t first,
                            std::vector<Slot>& slots) {
  const auto& formals = proc.formals;
  slots.reserve(slots.size() + std::max(formals.size(), names.size()));
  llvm::SmallVector<std::optional<size_t>, 8> named(formals.size());
  llvm::SmallVector<size_t, 8> positional;
  for (size_t i = 0; i < names.size(); ++i) {
    const Name name = names[i];
    const auto found =
        std::ranges::find_if(formals, [&](const ast::Formal& formal) { return formal.pattern.name == name; });
    if (name.empty()) {
      positional.push_back(first + i);
    } else if (found == formals.end() || named[found - formals.begin()]) {
      return concat(found == formals.end() ? "it has no formal named '" : "two arguments are given for '",
                    name, "'");
    } else {
      named[found - formals.begin()] = first + i;
    }
  }
  size_t next = 0;
  for (size_t i = 0; i < formals.size(); ++i) {
    // A variadic formal leaves an argument for each later one, whether or not that has a default.
    const size_t later = std::count(named.begin() + static_cast<ptrdiff_t>(i) + 1, named.end(), std::nullopt);
    do {
      Slot& slot =
          slots.emplace_back(Slot{.formal = &formals[i], .intent = formals[i].intent, .argument = named[i]});
      if (!named[i] && next < positional.size()) slot.argument = positional[next++];
      if (!slot.argument && formals[i].defaultValue == nullptr)
        return concat("no argument is given for '", formals[i].pattern.name, "'");
    } while (formals[i].isVariadic && !named[i] && positional.size() - next > later);
  }
  if (next == positional.size()) return {};
  return concat("it takes ", counted(formals.size(), "argument"), ", not ", std::ssize(names));
}

FormalScope::FormalScope(Context& context, const Proc& proc)
    : context_(context),
      proc_(proc),
      scope_(makeScope(context, proc.isMethod() ? makeScope(context, proc.scope) : proc.scope)) {}

void FormalScope::bind(const std::vector<Slot>& slots, size_t index, const Value& value) {
  if (value.is(ValueKind::Data) && isReferring(value.type))
    return bind(slots, index, referents(context_, value));
  const ast::Formal* formal = slots[index].formal;
  if (formal == nullptr) {
    Symbol* self = define(context_, scope_->parent, "this", proc_.declaration->nameSpan, value);
    scope_->parent->hasReceiver = true;
    if (self->value.owner == nullptr) self->value.owner = self;
    bindQueries(context_, scope_->parent, proc_.declaration->receiver, value);
    return;
  }
  if (variadic_.empty()) bindQueries(context_, scope_, formal->type, value);

  if (value.is(ValueKind::Sequence)) {
    define(context_, scope_, formal->pattern.name, formal->pattern.span, value);
    return;
  }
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

Value ownVariableFor(Context& context, const Value& argument, Intent intent, const Value& initial,
                     bool keepsAddress) {
  tree::Builder& build = context.build();
  const Type* type = argument.type;
  const Value declared = type->isFixedArray() ? Value::of(type) : typeOf(context, argument);
  const bool isOut = intent == Intent::Out;
  const auto make = [&] {
    if (isOut && initial.is(ValueKind::None))
      return type->is(TypeKind::Class) ? build.zero(type) : defaultValue(context, declared);
    return initialValue(context, isOut ? initial : argument, declared);
  };
  // An owner has no copy: the proc gets the one reference, as it would by a move there and back.
  const bool isUnique = ir::holds(type, TypeKind::Atomic) || isSynchronizing(context, type) ||
                        (!isOut && type->is(TypeKind::Class) && type->management == ir::Management::Owned);
  if (isUnique || (initial.is(ValueKind::None) && !compiles(context, [&] { make(); }))) return argument;
  if (keepsAddress) {
    if (isOut) assign(context, argument, temporary(context, make()));
    return argument;
  }
  const Value own = Value::data(build.local(declared.type, make()), true);
  releaseLater(context, own.expr);
  return own;
}

Value copyForInOut(Context& context, Value argument) {
  argument.owner = nullptr;
  return ownVariableFor(context, argument, Intent::InOut, {}, false);
}

void assignFromOwn(Context& context, const Value& argument, const Value& own) {
  assign(context, argument, isOwning(own.type) ? temporary(context, moveOut(context, own)) : own);
}

Values valuesOf(const std::vector<Slot>& slots) {
  Values values;
  for (const Slot& slot : slots) values.push_back(slot.value);
  return values;
}

}  // namespace toyc::sema

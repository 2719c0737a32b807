// Matches types against patterns.

#include <bit>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using Kind = Pattern::Kind;

std::string keyOf(const ir::Expr* constant) {
  std::string key = concat("=", constant->integer, "/", std::bit_cast<int64_t>(constant->real), "/",
                           std::ssize(constant->text), "/", constant->text);
  for (const ir::Expr* field : constant->operands) key += keyOf(field);
  return key;
}

bool matchArgument(Context& context, const Value& wanted, const Value& actual, Scope* scope) {
  if (wanted.is(ValueKind::None)) return true;
  if (wanted.is(ValueKind::Pattern) && wanted.pattern->kind == Kind::Any && !actual.is(ValueKind::Type)) {
    if (scope != nullptr && !wanted.pattern->query.empty())
      define(context, scope, wanted.pattern->query, wanted.span, actual);
    return true;
  }
  if (!actual.is(ValueKind::Type) || !wanted.isType()) return isSame(wanted, actual);
  return match(context, wanted, actual.type, scope) == actual.type;
}

bool matchArguments(Context& context, const Pattern& pattern, const Values& actual, Scope* scope) {
  for (size_t i = 0; i < pattern.arguments.size() && i < actual.size(); ++i) {
    if (!matchArgument(context, pattern.arguments[i], actual[i], scope)) return false;
  }
  return true;
}

/// The arguments of a built-in type, if it is of the pattern's kind.
std::optional<Values> argumentsAs(Context& context, const Pattern& pattern, const Type* type) {
  const auto number = [&](size_t value) {
    return Value::param(context.build().constant(static_cast<int64_t>(value)));
  };
  const auto when = [](bool holds, llvm::function_ref<Values()> make) {
    return holds ? std::optional(make()) : std::nullopt;
  };
  const auto width = [&] { return Values{number(type->bits)}; };
  const auto element = [&] { return Values{Value::of(type->element)}; };
  switch (pattern.kind) {
    case Kind::Any:
      return Values();
    case Kind::Int:
      return when(type->is(TypeKind::Int) && type->isSigned, width);
    case Kind::Uint:
      return when(type->is(TypeKind::Int) && !type->isSigned, width);
    case Kind::Real:
      return when(type->is(TypeKind::Real), width);
    case Kind::Integral:
      return when(type->is(TypeKind::Int), width);
    case Kind::Numeric:
      return when(type->isNumber(), width);
    case Kind::Enum:
      return when(type->is(TypeKind::Enum), width);
    case Kind::Record:
      return when(type->is(TypeKind::Record), width);
    case Kind::Pointer:
      return when(type->is(TypeKind::Pointer), element);
    case Kind::Atomic:
      return when(type->is(TypeKind::Atomic), element);
    case Kind::Range:
      return when(type->is(TypeKind::Range), [&] { return Values{Value::of(type->index)}; });
    case Kind::Domain:
      return when(type->is(TypeKind::Domain),
                  [&] { return Values{number(type->rank), Value::of(type->index)}; });
    case Kind::Array:
      return when(type->is(TypeKind::Array),
                  [&] { return Values{Value::of(type->element), number(type->rank)}; });
    case Kind::Repeated:
      return when(type->is(TypeKind::Tuple) && type->element != nullptr,
                  [&] { return Values{number(type->fields.size()), Value::of(type->element)}; });
    case Kind::Tuple:
      return when(type->is(TypeKind::Tuple) &&
                      (pattern.arguments.empty() || pattern.arguments.size() == type->fields.size()),
                  [&] {
                    Values elements;
                    for (const ir::Field& field : type->fields) elements.push_back(Value::of(field.type));
                    return elements;
                  });
    case Kind::Interface:
      return when(implements(context, type, *pattern.aggregate), [] { return Values(); });
    case Kind::Class:
    case Kind::Aggregate:
      return std::nullopt;
  }
  return std::nullopt;
}

/// A range or a domain converts to one with other strides, so those and its bounds decide no match.
void bindShapeQueries(Context& context, const Pattern& pattern, const Type* actual, Scope* scope) {
  if (pattern.kind != Kind::Range && pattern.kind != Kind::Domain) return;
  for (size_t i = pattern.kind == Kind::Range ? 1 : 2; i < std::min<size_t>(pattern.arguments.size(), 3);
       ++i) {
    if (pattern.arguments[i].is(ValueKind::Pattern))
      matchArgument(context, pattern.arguments[i],
                    memberOf(context, Value::of(actual), i == 1 ? "bounds" : "strides", {}), scope);
  }
}

/// Whether each type of the pattern is one of `outer`'s, or a subclass of one.
bool includes(Context& context, const Value& outer, const Pattern& inner) {
  if (!outer.is(ValueKind::Pattern) ||
      (outer.pattern->management && outer.pattern->management != inner.management))
    return false;
  const Pattern& wanted = *outer.pattern;
  if (inner.aggregate == nullptr || wanted.aggregate == nullptr)
    return inner.aggregate == nullptr
               ? inner.kind == wanted.kind
               : wanted.kind == (inner.aggregate->declaration->isClass ? Kind::Class : Kind::Record);
  const Pattern* own = &inner;
  for (; own != nullptr && own->aggregate != wanted.aggregate; own = own->aggregate->parent)
    genericsOf(context, *own->aggregate);
  for (size_t i = 0; own != nullptr && i < wanted.arguments.size(); ++i) {
    if (wanted.arguments[i].type != nullptr &&
        (i >= own->arguments.size() || !isSame(wanted.arguments[i], own->arguments[i])))
      return false;
  }
  return own != nullptr;
}

const Type* matchComposite(Context& context, const Pattern& pattern, const Type* actual, Scope* scope) {
  const Composite* composite = compositeOf(context, actual);
  while (composite != nullptr && pattern.kind == Kind::Aggregate && composite->aggregate != pattern.aggregate)
    composite = composite->parent;
  if (composite == nullptr || !matchArguments(context, pattern, composite->arguments, scope)) return nullptr;
  if (composite->irClass == nullptr) return pattern.kind == Kind::Aggregate ? actual : nullptr;
  const bool takesAnyNilability = pattern.kind == Kind::Class && pattern.management && !pattern.isNeverNil;
  if (actual->isNilable && !pattern.isNilable && !takesAnyNilability) return nullptr;
  const ir::Management management = pattern.management.value_or(actual->management);
  const bool adopts = management == ir::Management::Shared && actual->management == ir::Management::Owned &&
                      pattern.kind == Kind::Aggregate;
  if (management != actual->management && management != ir::Management::Borrowed && !adopts) return nullptr;
  return context.types.reference(composite->irClass, management, pattern.isNilable || actual->isNilable);
}

}  // namespace

const Type* match(Context& context, const Value& wanted, const Type* actual, Scope* scope,
                  const ir::Expr* data) {
  if (wanted.is(ValueKind::Type)) {
    if (wanted.type == actual) return actual;
    return wanted.type->is(TypeKind::Array) ? match(context, arraysLike(context, wanted.type), actual)
                                            : nullptr;
  }
  const Pattern& pattern = *wanted.pattern;
  if (pattern.kind == Kind::Aggregate || pattern.kind == Kind::Class)
    return matchComposite(context, pattern, actual, scope);
  // The library's own `[]` and `domain` are rectangular.
  const bool isIrregularKind = ((pattern.kind == Kind::Array && isIrregularArray(context, actual)) ||
                                (pattern.kind == Kind::Domain && isIrregularDomain(context, actual))) &&
                               !context.sources.isLibrary(wanted.span);
  const Name leading = pattern.kind == Kind::Array ? "eltType" : "idxType";
  const std::optional<Values> arguments =
      isIrregularKind ? Values{memberOf(context, Value::of(actual), leading, {}), Value::of(actual)}
                      : argumentsAs(context, pattern, actual);
  if (!arguments || !matchArguments(context, pattern, *arguments, scope)) return nullptr;
  if (scope != nullptr && !isIrregularKind) bindShapeQueries(context, pattern, actual, scope);
  if (scope != nullptr && !pattern.query.empty()) {
    const bool hasBounds = data != nullptr && pattern.kind != Kind::Array && countDomains(actual) != 0;
    Value bound = hasBounds ? typeWithBounds(context, data) : Value::of(actual);
    bound.type = actual;
    if (data == nullptr) data = standIn(context, actual).expr;
    if (pattern.kind == Kind::Array)
      bound =
          Value::data(isIrregularKind ? context.build().field(data, 0) : context.build().arrayDomain(data));
    define(context, scope, pattern.query, wanted.span, bound);
  }
  return actual;
}

Value patternValue(Context& context, Pattern pattern) {
  return {.kind = ValueKind::Pattern,
          .span = context.span(),
          .pattern = &context.arena.patterns.emplace_back(std::move(pattern))};
}

Value arraysLike(Context& context, const Type* array) {
  return patternValue(context, {.kind = Kind::Array,
                                .arguments = {Value::of(array->element),
                                              Value::param(context.build().constant(array->rank))}});
}

bool isSubtype(Context& context, const Value& inner, const Value& outer) {
  const bool isBareClass =
      isClassPattern(inner) && inner.pattern->aggregate != nullptr && !inner.pattern->management;
  const Value type = withDefaults(context, isBareClass ? decorate(context, "borrowed", inner) : inner);
  if (!type.is(ValueKind::Type)) return includes(context, outer, *inner.pattern);
  if (match(context, outer, type.type) != nullptr) return true;
  return type.type->is(TypeKind::Class) && outer.is(ValueKind::Type) && outer.type->is(TypeKind::Class) &&
         type.type->declaration->derivesFrom(outer.type->declaration) &&
         (type.type->management == outer.type->management ||
          outer.type->management == ir::Management::Borrowed) &&
         (outer.type->isNilable || !type.type->isNilable);
}

bool isSame(const Value& left, const Value& right) {
  if (left.kind != right.kind) return false;
  if (left.is(ValueKind::Type)) return left.type == right.type;
  if (!left.isParam || !right.isParam || left.type->kind != right.type->kind) return false;
  return keyOf(left.expr) == keyOf(right.expr);
}

void appendKey(std::string& key, const Value& value) {
  key += static_cast<char>('a' + static_cast<int>(value.kind));
  if (value.type != nullptr) key += std::to_string(value.type->id);
  if (value.is(ValueKind::Pattern))
    key += concat("@", std::bit_cast<int64_t>(value.pattern->aggregate), "/",
                  static_cast<int64_t>(value.pattern->kind), "/",
                  value.pattern->management ? static_cast<int64_t>(*value.pattern->management) : -1,
                  value.pattern->isNilable ? "?(" : "(", keyOf(value.pattern->arguments), ")");
  if (value.isParam) key += keyOf(value.expr);
  if (value.is(ValueKind::Sequence)) key += std::to_string(std::bit_cast<int64_t>(value.sequence.get()));
  if (value.is(ValueKind::Type) && !value.items.empty()) key += "[" + keyOf(value.items) + "]";
  key += ';';
}

std::string keyOf(const Values& values) {
  std::string key;
  for (const Value& value : values) appendKey(key, value);
  return key;
}

}  // namespace toyc::sema

// The `:` operator.

#include <cmath>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

Value keepParam(const Value& source, const ir::Expr* result) {
  return source.isParam ? Value::param(result) : Value::data(result);
}

Value castEnum(Context& context, const Value& value, const Type* type) {
  tree::Builder& build = context.build();
  const bool fromEnum = value.is(TypeKind::Enum);
  const Type* enumType = fromEnum ? value.type : type;
  const auto& values = context.typeTable.enumerations.at(enumType).values;
  const ir::Expr* input = build.snapshot(build.convert(value.expr, context.types.integer()));
  const ir::Expr* result = nullptr;
  const ir::Expr* isValid = build.boolean(false);
  for (size_t i = values.size(); i-- > 0;) {
    if (!values[i]) continue;
    const auto ordinal = static_cast<int64_t>(i);
    const ir::Expr* matches = build.binary(Op::Equal, input, build.constant(fromEnum ? ordinal : *values[i]));
    const ir::Expr* output = build.convert(build.constant(fromEnum ? *values[i] : ordinal), type);
    result = result == nullptr ? output : build.conditional(matches, output, result);
    isValid = build.binary(Op::Or, matches, isValid);
  }
  if (result == nullptr) {
    fail(context, code::kInvalidCast, {}, concat("the constants of '", enumType, "' have no integer values"),
         "give the first one a value, as in 'first = 0'");
  }
  if (value.isParam && isValid->isConstant(0))
    fail(context, code::kInvalidCast, {},
         concat("'", spell(context, value), "' has no counterpart in '", type, "'"));
  if (fromEnum && values[0]) return keepParam(value, result);
  const std::string message = fromEnum
                                  ? concat("bad cast: this constant of '", enumType, "' has no integer value")
                                  : concat("bad cast: '", enumType, "' has no counterpart for ");
  const Exprs shown = fromEnum ? Exprs() : Exprs{input};
  // A loop that can throw is no kernel.
  if (context.frame->handler.slot == nullptr || context.frame->position != nullptr) {
    build.check(isValid, checkMessage(message + (fromEnum ? "" : "{}"), shown), shown);
  } else {
    emitIf(context, build.unary(Op::Not, isValid), [&] {
      Values parts = {Value::param(build.string(message))};
      if (!fromEnum) parts.push_back(Value::data(input));
      throwError(context, callCore(context, "_badEnumCast", parts));
    });
  }
  return keepParam(value, result);
}

const Type* referenceTarget(Context& context, const Value& value, const Value& type) {
  const Type* from = value.type;
  if (type.is(ValueKind::Type)) return type.type;
  Pattern pattern = *type.pattern;
  if (pattern.kind == Pattern::Kind::Class && from->is(TypeKind::Class)) {
    return context.types.reference(
        from->declaration, pattern.management.value_or(from->management),
        pattern.management && !pattern.isNeverNil ? from->isNilable || pattern.isNilable : pattern.isNilable);
  }
  if (const Type* base =
          from->is(TypeKind::Class)
              ? match(context, type, context.types.reference(from->declaration, from->management, false))
              : nullptr)
    return base;
  // An `owned` variable keeps its object.
  const bool lends =
      isOwning(from) && (value.isType() || (from->management == ir::Management::Owned && !value.isTemporary));
  if (!pattern.management) pattern.management = lends ? ir::Management::Borrowed : from->management;
  return requireType(context, patternValue(context, pattern)).type;
}

Value castReference(Context& context, const Value& value, const Type* type) {
  tree::Builder& build = context.build();
  const Type* from = value.type;
  const bool goesUp = from->declaration->derivesFrom(type->declaration);
  const bool adopts = from->management == ir::Management::Owned && type->management == ir::Management::Shared;
  if ((!goesUp && !type->declaration->derivesFrom(from->declaration)) ||
      (isOwning(type) && from->management != type->management &&
       !(adopts && from->declaration == type->declaration))) {
    fail(context, code::kInvalidCast, {}, concat("cannot cast '", from, "' to '", type, "'"));
  }
  const ir::Expr* source = build.snapshot(value.expr);
  const ir::Expr* holds =
      goesUp ? build.binary(Op::NotEqual, source, build.zero(from)) : isInstance(context, source, type);
  if (!type->isNilable && (from->isNilable || !goesUp)) {
    emitIf(context, build.unary(Op::Not, holds), [&] {
      const Values arguments = {Value::param(build.string(type->name)),
                                Value::data(build.binary(Op::Equal, source, build.zero(from)))};
      if (context.frame->handler.slot == nullptr) {
        callCore(context, "_uncaughtBadCast", arguments);
      } else {
        throwError(context, callCore(context, "_badCast", arguments));
      }
    });
  }
  if (!isOwning(type)) {
    const ir::Expr* result = build.convert(source, type);
    Value cast =
        Value::data(goesUp || !type->isNilable ? result : build.conditional(holds, result, build.zero(type)));
    cast.lender = isOwning(from) ? ownerOf(context, value) : value.lender;
    return cast;
  }
  const ir::Expr* result = build.local(type, build.zero(type));
  emitIf(context, holds, [&] {
    Value nilable = value.shared();
    nilable.owner = nullptr;
    const bool moves = from->management == ir::Management::Owned;
    build.assign(result,
                 build.convert(moves ? moveOut(context, nilable) : takeValue(context, nilable), type));
    if (adopts) context.build().append(tree::StartCounting{result});
  });
  if (value.owner != nullptr) value.owner->mayBeNil = true;
  return temporary(context, result);
}

std::optional<Value> castBuiltin(Context& context, const Value& value, const Type* type) {
  tree::Builder& build = context.build();
  const Type* from = value.type;
  if (from == type) return value;
  if (isArithmetic(from) && isArithmetic(type)) return keepParam(value, build.convert(value.expr, type));
  if ((from->is(TypeKind::Enum) && isArithmetic(type)) || (isArithmetic(from) && type->is(TypeKind::Enum)))
    return castEnum(context, value, type);
  // Beyond this, a real is written with an exponent, which is the runtime's to choose.
  const bool isSpelled = from->is(TypeKind::Real) ? value.isParam && std::fabs(value.expr->real) < 1e5
                                                  : !from->is(TypeKind::Record);
  if (value.isParam && type->is(TypeKind::String) && isSpelled)
    return Value::param(build.string(spell(context, value)));
  if (value.isParam && from->is(TypeKind::String)) return enumConstant(context, type, value.expr->text);

  if (from->is(TypeKind::Class) && type->is(TypeKind::Class)) return castReference(context, value, type);
  if (from->is(TypeKind::Pointer) && type->is(TypeKind::Pointer))
    return Value::data(build.convert(value.expr, type));
  if (from->is(TypeKind::Pointer) && from->element->is(TypeKind::Void) && type->is(TypeKind::Class) &&
      type->isNilable && !isOwning(type))
    return Value::data(build.make(Op::Reinterpret, type, {value.expr}));
  if (from->is(TypeKind::Pointer) && type->is(TypeKind::Int))
    return Value::data(
        build.convert(build.make(Op::Reinterpret, context.types.integer(), {value.expr}), type));
  if (from->is(TypeKind::Int) && type->is(TypeKind::Pointer))
    return Value::data(build.make(Op::Reinterpret, type, {asInteger(context, value)}));
  const bool isShape = from->is(TypeKind::Range) || from->is(TypeKind::Domain);
  if (from->is(TypeKind::Range) && type->is(TypeKind::Range) && from->index != type->index &&
      !from->isStrided && (from->index->is(TypeKind::Enum) || type->index->is(TypeKind::Enum))) {
    const auto bound = [&](bool exists, size_t field) {
      return exists ? cast(context, Value::data(build.field(value.expr, field)), Value::of(type->index))
                    : Value();
    };
    const Value low = bound(from->hasLow, ir::kRangeLow);
    return Value::data(convertShape(
        context, makeRange(context, low, bound(from->hasHigh, ir::kRangeHigh), false).expr, type));
  }
  if (isShape && from->kind == type->kind && from->rank == type->rank)
    return Value::data(convertShape(context, value.expr, type));
  if (from->is(TypeKind::Tuple) && type->is(TypeKind::Tuple) && from->fields.size() == type->fields.size()) {
    Values elements = elementsOf(context, value);
    for (size_t i = 0; i < elements.size(); ++i)
      elements[i] = cast(context, elements[i], Value::of(type->fields[i].type));
    return makeTuple(context, elements);
  }
  return std::nullopt;
}

}  // namespace

Value cast(Context& context, const Value& value, const Value& type) {
  if (!type.isType())
    fail(context, code::kInvalidType, type.span, concat("a cast needs a type, but this is ", describe(type)),
         type.is(TypeKind::Int) ? "for a slice, write a range: 'A[first..last]'" : "");
  const bool toString = type.is(ValueKind::Type) && type.type->is(TypeKind::String);
  if (value.isType()) {
    if (toString) return Value::param(context.build().string(nameOf(context, value)));
    const auto isBare = [](const Value& each) {
      return isClassPattern(each) && each.pattern->aggregate != nullptr && !each.pattern->management;
    };
    if (isBare(value) && isBare(type)) return type;
    if (isBare(value) && isClassPattern(type) && !type.pattern->management) {
      Pattern pattern = *value.pattern;
      pattern.isNilable = type.pattern->isNilable;
      return patternValue(context, pattern);
    }
    return isClassPattern(type) ? Value::of(referenceTarget(context, typeArgument(context, value), type))
                                : requireType(context, type);
  }
  const bool toArray = type.is(ValueKind::Type) && type.type->is(TypeKind::Array);
  if (toArray) return temporary(context, initialValue(context, value, type));
  if (isCollection(value) || (isIrregularArray(context, value.type) && !isIrregular(context, type.type))) {
    return promote(context, {promotable(context, value)},
                   [&context, type](const Values& each) { return cast(context, each[0], type); });
  }
  if (const Value open = withDefaults(context, type); open.is(ValueKind::Pattern) &&
                                                      open.pattern->kind == Pattern::Kind::Aggregate &&
                                                      !isClassPattern(open)) {
    if (const std::optional<Value> result = tryOperator(context, ":", {value, open})) return *result;
  }
  const Value data = asData(context, value);
  const Type* target =
      isClassPattern(type) ? referenceTarget(context, data, type) : requireType(context, type).type;
  const bool isUsers = data.is(TypeKind::Class) && !target->is(TypeKind::Class);
  if (const std::optional<Value> result = isUsers ? std::nullopt : castBuiltin(context, data, target))
    return *result;
  if (const std::optional<Value> result = tryOperator(context, ":", {data, Value::of(target)}))
    return *result;
  if (isUsers && !isProc(data.type) && target->is(TypeKind::Pointer) && target->element->is(TypeKind::Void))
    return Value::data(context.build().make(Op::Reinterpret, target, {data.expr}));
  if (conversionCost(context, data, target)) return convert(context, data, target);
  if (isArithmetic(target) && data.is(TypeKind::Tuple)) {
    Values elements = elementsOf(context, data);
    for (Value& element : elements) element = cast(context, element, type);
    return makeTuple(context, elements);
  }
  if (isArithmetic(target) && isPromotable(data))
    return promote(context, {data},
                   [&context, type](const Values& each) { return cast(context, each[0], type); });
  fail(context, code::kInvalidCast, {}, concat("cannot cast ", describe(data), " to '", target, "'"));
}

}  // namespace toyc::sema

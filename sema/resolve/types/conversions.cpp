#include "sema/resolve/interface/conversions.h"

#include <cmath>
#include <limits>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using ir::Management;

constexpr int kNarrowingCost = 50;
constexpr int kRecordConversionCost = 80;

bool fits(const Value& value, const Type* type) {
  if (!value.isParam) return false;
  if (value.is(TypeKind::Real)) {
    return type->is(TypeKind::Real) && !(std::isfinite(value.expr->real) &&
                                         std::fabs(value.expr->real) > std::numeric_limits<float>::max());
  }
  if (!value.is(TypeKind::Int) || !type->is(TypeKind::Int)) return false;
  const int64_t number = value.expr->integer;
  if (number < 0)
    return value.type->isSigned ? type->isSigned && (number >> (type->bits - 1)) == -1 : type == value.type;
  return type->bits == 64 || (number >> (type->bits - (type->isSigned ? 1 : 0))) == 0;
}

std::optional<int> numericCost(const Value& value, const Type* to) {
  const Type* from = value.type;
  const int width = static_cast<int>(to->bits / 8);
  if (from->is(TypeKind::Bool))
    return (to->is(TypeKind::Int) ? 1 : 30) + (to->bits == 64 ? 0 : 4 + width) + (to->isSigned ? 0 : 1);
  if (from->is(TypeKind::Int) && to->is(TypeKind::Real)) return to->bits == 64 ? 30 : 31;
  if (from->kind != to->kind) return std::nullopt;
  // Of two targets, the one that converts to the other is the better.
  const int order = (2 * width) + (to->is(TypeKind::Int) && !to->isSigned ? 1 : 0);
  if (from->isSigned && !to->isSigned && from->bits <= to->bits) return 20 + width;
  if (from->bits < to->bits) return order;
  return fits(value, to) ? std::optional(kNarrowingCost + order) : std::nullopt;
}

std::optional<int> referenceCost(const Value& value, const Type* to) {
  const Type* from = value.type;
  if (from->is(TypeKind::Nil)) return to->isNilable ? std::optional(1) : std::nullopt;
  if (!from->is(TypeKind::Class) || (from->isNilable && !to->isNilable) ||
      !from->declaration->derivesFrom(to->declaration))
    return std::nullopt;
  const bool adopts = to->management == Management::Shared &&
                      (value.mayShare || (from->management == Management::Owned && value.isTemporary));
  if (from->management != to->management && to->management != Management::Borrowed && !adopts)
    return std::nullopt;
  int cost = (from->management != to->management ? 2 : 0) + (from->isNilable != to->isNilable ? 1 : 0);
  for (const ir::Class* step = from->declaration; step != to->declaration; step = step->parent) cost += 4;
  return cost;
}

/// The constants of a tuple literal narrow as params do.
Value elementOf(Context& context, const Value& tuple, size_t index) {
  Value element = tuple.part(context.build().field(tuple.expr, index));
  element.isParam = tuple.expr->op == Op::Aggregate && element.expr->isConstant() && element.type->isNumber();
  return element;
}

std::optional<int> tupleCost(Context& context, const Value& value, const Type* to) {
  if (!value.is(TypeKind::Tuple) || value.type->fields.size() != to->fields.size()) return std::nullopt;
  int cost = 0;
  for (size_t i = 0; i < to->fields.size(); ++i) {
    const std::optional<int> each = conversionCost(context, elementOf(context, value, i), to->fields[i].type);
    if (!each) return std::nullopt;
    cost = std::max(cost, *each);
  }
  return cost;
}

/// Ranges and domains gain a stride, and their indices widen or, if constant, narrow.
bool shapeConverts(Context& context, const Value& value, const Type* to) {
  const Type* from = value.type;
  if (from->kind != to->kind || from->rank != to->rank || (from->isStrided && !to->isStrided) ||
      from->hasLow != to->hasLow || from->hasHigh != to->hasHigh)
    return false;
  return conversionCost(context, standIn(context, from->index), to->index).has_value() ||
         (ir::isLiteral(value.expr) && from->index->kind == to->index->kind);
}

/// A `c_array` stands for a pointer to its elements.
bool decaysTo(const Context& context, const Type* from, const Type* pointer) {
  return from->is(TypeKind::Record) &&
         hasAttribute(*compositeOf(context, from)->aggregate->declaration, "decays") &&
         (pointer->element->is(TypeKind::Void) || pointer->element == from->fields[0].type->element);
}

Value convertReference(Context& context, const Value& value, const Type* type) {
  if (value.is(TypeKind::Nil)) return Value::data(context.build().zero(type));
  if (value.mayShare && type->management == Management::Shared) {
    const Type* shared =
        context.types.reference(value.type->declaration, Management::Shared, value.type->isNilable);
    return convert(context, Value::data(context.build().convert(value.expr, shared)), type);
  }
  if (isOwning(type)) {
    const Value result = temporary(context, context.build().convert(takeValue(context, value), type));
    if (type->management != value.type->management) context.build().append(tree::StartCounting{result.expr});
    return result;
  }
  Value result = Value::data(
      context.build().convert(value.type->isNilable ? value.expr : dereferenced(context, value), type));
  result.lender = isOwning(value.type) ? ownerOf(context, value) : value.lender;
  return result;
}

Value convertChecked(Context& context, const Value& value, const Type* type) {
  tree::Builder& build = context.build();
  switch (type->kind) {
    case TypeKind::Class:
      return convertReference(context, value, type);
    case TypeKind::Range:
    case TypeKind::Domain:
      return Value::data(convertShape(context, value.expr, type));
    case TypeKind::Record:
      if (value.isParam && isParamRecord(context, type)) return cast(context, value, Value::of(type));
      return initializeFrom(context, *compositeOf(context, type), value);
    case TypeKind::Array:
      return temporary(context, initialValue(context, value, Value::of(type)));
    case TypeKind::Tuple: {
      Values elements = value.isTemporary ? takeApart(context, value) : Values();
      for (size_t i = elements.size(); i < type->fields.size(); ++i)
        elements.push_back(elementOf(context, value, i));
      for (size_t i = 0; i < elements.size(); ++i) {
        elements[i] = convert(context, elements[i], type->fields[i].type);
        elements[i].isLeaving = true;
      }
      return makeTuple(context, elements);
    }
    default:
      if (value.is(TypeKind::Nil)) return Value::data(build.zero(type));
      if (value.is(TypeKind::String)) return callMethod(context, value, "c_str", {});
      if (value.is(TypeKind::Record)) return cast(context, value, Value::of(type));
      return value.isParam ? Value::param(build.convert(value.expr, type))
                           : Value::data(build.convert(value.expr, type));
  }
}

std::string conversionHelp(const Value& value, const Type* type) {
  if (value.type->isNumber() && (type->isNumber() || type->is(TypeKind::Bool)))
    return concat("this may lose information, so it needs a cast: write ': ", type, "' after the value");
  if (value.is(TypeKind::Class) && value.type->isNilable && !type->isNilable)
    return "write '!' after the value to say that it is not nil";
  if (value.is(TypeKind::Nil) && type->is(TypeKind::Class)) return concat("only '", type, "?' can be nil");
  return type->is(TypeKind::String) ? "write ': string' after the value" : "";
}

const Type* commonReference(Context& context, const Type* left, const Type* right) {
  if (left->is(TypeKind::Nil)) std::swap(left, right);
  if (!left->is(TypeKind::Class)) return nullptr;
  if (right->is(TypeKind::Nil)) return context.types.reference(left->declaration, left->management, true);
  if (!right->is(TypeKind::Class)) return nullptr;
  const ir::Class* base = left->declaration;
  while (base != nullptr && !right->declaration->derivesFrom(base)) base = base->parent;
  if (base == nullptr ||
      (left->management != right->management && isOwning(left) == isOwning(right) && isOwning(left)))
    return nullptr;
  return context.types.reference(
      base, left->management == right->management ? left->management : Management::Borrowed,
      left->isNilable || right->isNilable);
}

}  // namespace

Value asData(Context& context, const Value& value) {
  Value result;
  switch (value.kind) {
    case ValueKind::Data:
      return value;
    case ValueKind::Pack:
      result = makeTuple(context, value.items);
      break;
    case ValueKind::Sequence:
      result = temporary(context, initialValue(context, value, {}));
      break;
    case ValueKind::Procs:
      result = procValue(context, value);
      break;
    default:
      fail(context, code::kTypeMismatch, value.span,
           concat("expected a value, but this is ", describe(value)));
  }
  result.span = value.span;
  return result;
}

const Type* dataType(Context& context, const Value& value) {
  if (value.is(ValueKind::Data)) return value.type;
  if (value.is(ValueKind::Sequence)) return arrayTypeFor(context, *value.sequence);
  return value.is(ValueKind::Pack) || value.is(ValueKind::Procs) ? typeOf(context, value).type : nullptr;
}

Value requireParam(Context& context, const Value& value) {
  if (!value.isParam) {
    fail(context, code::kNotParam, value.span,
         concat("this must be known at compile time, but it is ", describe(value), " that is not a param"));
  }
  return value;
}

int64_t paramInteger(Context& context, const Value& value) {
  return asInteger(context, requireParam(context, value))->integer;
}

bool paramBool(Context& context, const Value& value) {
  return asCondition(context, requireParam(context, value)).expr->integer != 0;
}

const ir::Expr* asInteger(Context& context, const Value& value) {
  if (!value.is(TypeKind::Int) && !value.is(TypeKind::Bool))
    fail(context, code::kTypeMismatch, value.span,
         concat("expected an integer, but this is ", describe(value)));
  return context.build().convert(value.expr, context.types.integer());
}

Value asCondition(Context& context, const Value& value) {
  if (value.is(TypeKind::Bool)) return value;
  if (value.is(TypeKind::Record) && hasOwnMember(context, value, "_asCondition"))
    return callMethod(context, value, "_asCondition");
  if (!value.is(TypeKind::Int) && !value.is(TypeKind::Class) && !value.is(TypeKind::Pointer)) {
    fail(context, code::kTypeMismatch, value.span,
         concat("a condition must be a bool, but this is ", describe(value)),
         value.is(TypeKind::Atomic) ? "call 'read()'" : "");
  }
  const ir::Expr* test = context.build().binary(Op::NotEqual, value.expr, context.build().zero(value.type));
  return value.isParam ? Value::param(test) : Value::data(test);
}

std::optional<int> conversionCost(Context& context, const Value& value, const Type* type) {
  if (isOpenProc(context, value))
    return procFor(context, value, type) != nullptr ? std::optional(1) : std::nullopt;
  if (!value.is(ValueKind::Data)) {
    const Type* actual = dataType(context, value);
    return actual != nullptr ? conversionCost(context, standIn(context, actual), type) : std::nullopt;
  }
  if (value.type == type) return 0;
  const auto when = [](bool holds, int cost) { return holds ? std::optional(cost) : std::nullopt; };
  switch (type->kind) {
    case TypeKind::Int:
    case TypeKind::Real:
      return numericCost(value, type);
    case TypeKind::Class:
      return referenceCost(value, type);
    case TypeKind::Tuple:
      return tupleCost(context, value, type);
    case TypeKind::Range:
    case TypeKind::Domain:
      return when(shapeConverts(context, value, type), 1);
    case TypeKind::Array:
      return when(match(context, Value::of(type), value.type) != nullptr, 1);
    case TypeKind::Pointer:
      if (value.is(TypeKind::String))
        return when(value.isParam && type->element == context.types.integer(8), 1);
      return when(value.is(TypeKind::Nil) || decaysTo(context, value.type, type) ||
                      (value.is(TypeKind::Pointer) &&
                       (type->element == value.type->element || type->element->is(TypeKind::Void))),
                  1);
    case TypeKind::Record: {
      Composite& record = *compositeOf(context, type);
      return when(hasAttribute(*record.aggregate->declaration, "converts") &&
                      canInitializeFrom(context, record, value),
                  kRecordConversionCost);
    }
    default:
      return std::nullopt;
  }
}

Values takeApart(Context& context, const Value& tuple) {
  if (!tuple.isTemporary || !tuple.is(TypeKind::Tuple)) return elementsOf(context, tuple);
  takeValue(context, tuple);
  Values parts = elementsOf(context, tuple);
  for (Value& part : parts) {
    part = temporary(context, part.expr);
    part.lender = canBorrow(part.type) ? tuple.lender : nullptr;
  }
  return parts;
}

bool fitsOnlyByParts(Context& context, const Value& value, const Type* type) {
  return type->is(TypeKind::Tuple) && (value.is(TypeKind::Tuple) || value.is(ValueKind::Pack)) &&
         dataType(context, value)->fields.size() == type->fields.size() &&
         !conversionCost(context, value, type);
}

Value convert(Context& context, const Value& value, const Type* type) {
  if (Proc* chosen = isOpenProc(context, value) ? procFor(context, value, type) : nullptr)
    return convert(context, forwardTo(context, *chosen, type), type);
  const Value data = asData(context, value);
  if (data.type == type) return data;
  if (unslicedType(context, data.type) == type) return temporary(context, takeValue(context, data));
  if (!conversionCost(context, data, type)) {
    fail(context, code::kTypeMismatch, value.span,
         concat("expected '", type, "', but this is ", describe(data)), conversionHelp(data, type));
  }
  Value result = convertChecked(context, data, type);
  result.span = value.span;
  return result;
}

Value convertTo(Context& context, const Value& value, const Value& wanted) {
  if (wanted.is(ValueKind::Type)) return convert(context, value, wanted.type);
  const Value data = asData(context, value);
  if (wanted.is(ValueKind::None)) return data;
  const Type* type = match(context, wanted, data.type);
  // A range of any stride matches `range(strides=strideKind.any, ?)`, and then takes what that says.
  const Values& given = wanted.pattern->arguments;
  if (type != nullptr && wanted.pattern->kind == Pattern::Kind::Range && given.size() > 2 &&
      given[2].isParam && spell(context, given[2]) != "one")
    type = context.types.range(type->index, true, type->hasLow, type->hasHigh);
  if (type != nullptr) return convert(context, data, type);
  const Value fallback = withDefaults(context, wanted);
  if (fallback.is(ValueKind::Type)) return convert(context, data, fallback.type);
  fail(context, code::kTypeMismatch, value.span,
       concat(describe(data), " does not match the declared type '", context.sources.text(wanted.span), "'"));
}

const Type* arithmeticType(Context& context, const Value& left, const Value& right) {
  const Type* a = left.type;
  const Type* b = right.type;
  if (a->is(TypeKind::Bool)) return b->is(TypeKind::Bool) ? context.types.integer() : b;
  if (a == b || b->is(TypeKind::Bool)) return a;
  if (a->kind != b->kind) return a->is(TypeKind::Real) ? a : b;
  const auto narrows = [](const Value& value, const Type* type) {
    return value.type->bits == 64 && value.type->isSigned && fits(value, type);
  };
  if (narrows(left, b)) return b;
  if (narrows(right, a)) return a;
  if (a->bits != b->bits) return a->bits > b->bits ? a : b;
  return a->isSigned ? b : a;
}

const Type* commonType(Context& context, const Value& left, const Value& right) {
  const Type* a = left.type;
  const Type* b = right.type;
  if (a == b) return a;

  if (isArithmetic(a) && isArithmetic(b)) return arithmeticType(context, left, right);
  if (const Type* reference = commonReference(context, a, b)) return reference;
  if (a->is(TypeKind::Array) && match(context, Value::of(a), b) != nullptr)
    return context.types.array(a->element, a->isStrided ? a->domain : b->domain, ir::Storage::Owned);
  if (a->is(TypeKind::Tuple) && b->is(TypeKind::Tuple) && a->fields.size() == b->fields.size()) {
    std::vector<const Type*> elements;
    for (size_t i = 0; i < a->fields.size(); ++i) {
      elements.push_back(commonType(context, elementOf(context, left, i), elementOf(context, right, i)));
      if (elements.back() == nullptr) return nullptr;
    }
    return context.types.tuple(elements);
  }
  if (conversionCost(context, right, a)) return a;
  return conversionCost(context, left, b) ? b : nullptr;
}

}  // namespace toyc::sema

#include "sema/resolve/interface/irregular.h"

#include <algorithm>
#include <array>

#include "ir/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

bool isRecordNamed(const Context& context, const Type* type, Name name) {
  return type != nullptr && type->is(TypeKind::Record) &&
         compositeOf(context, type)->aggregate->declaration->name == name;
}

Value withItems(Context& context, Value type, const Value& bounds, const Value& element) {
  type.items = {bounds.expr->op == Op::Aggregate ? bounds : stabilize(context, bounds), element};
  return type;
}

}  // namespace

bool isIrregularDomain(const Context& context, const Type* type) {
  return isRecordNamed(context, type, "_IrregularDomain");
}

bool isIrregularArray(const Context& context, const Type* type) {
  return isRecordNamed(context, type, "_IrregularArray");
}

bool isIrregular(const Context& context, const Type* type) {
  return isIrregularDomain(context, type) || isIrregularArray(context, type);
}

bool isIrregular(const Context& context, const Value& value) {
  return value.is(ValueKind::Data) && isIrregular(context, value.type);
}

bool isIrregularSlice(const Context& context, const Type* type) {
  return isIrregularArray(context, type) &&
         compositeOf(context, compositeOf(context, type)->arguments[2].type)->aggregate->declaration->name ==
             "_SlicedElements";
}

std::optional<std::string> irregularName(const Context& context, Name record, const Values& arguments) {
  if (record == "_IrregularArray") return concat("[", arguments[0].type, "] ", arguments[1].type);
  if (record != "_IrregularDomain") return std::nullopt;
  // Those of `_HashedIndices` or of `_SortedIndices`.
  const Values& traits = compositeOf(context, arguments[1].type)->arguments;
  const auto choice = static_cast<size_t>(traits[1].expr->integer);
  if (!arguments[0].type->is(TypeKind::Domain))
    return concat("domain(", traits[0].type, choice != 0 ? ",parSafe=true)" : ")");
  constexpr std::array kLayouts = {"", " dmapped csrLayout", " dmapped cscLayout"};
  return concat("sparse subdomain(", traits[0].type, ")", kLayouts.at(choice));
}

std::optional<Value> associativeType(Context& context, const Arguments& arguments) {
  if (arguments.empty() || !arguments[0].name.empty()) return std::nullopt;
  const Value& index = arguments[0].value;
  if (!index.isType() || (index.is(ValueKind::Pattern) && index.pattern->kind == Pattern::Kind::Any))
    return std::nullopt;
  constexpr Name kName = "_associativeDomainType";
  return callProcs(context, visibleProcs(context, context.core, kName),
                   {.name = kName, .arguments = arguments});
}

std::optional<Value> associativeLiteral(Context& context, const Values& elements) {
  const auto isShape = [](const Value& each) {
    return each.is(TypeKind::Range) || each.is(TypeKind::Domain) || each.isType();
  };
  if (std::ranges::any_of(elements, isShape)) return std::nullopt;
  return callCore(context, "_associativeDomain", {arrayLiteral(context, elements, {})});
}

Value sparseType(Context& context, const Value& parent, const Value& layout) {
  const Value bounds = makeDomain(context, {parent});
  const Value type =
      callCore(context, "_sparseDomainType", {Value::of(bounds.type), typeOf(context, layout)});
  return withItems(context, type, bounds, Value::of(bounds.type->index));
}

Value irregularArrayType(Context& context, const Value& domain, const Value& element) {
  // The array shares the domain's indices, which therefore must not move to another variable.
  if (domain.owner != nullptr) domain.owner->isAliased = true;
  const Value type =
      callMethod(context, Value::of(domain.type), "_arrayType", {{{}, Value::of(element.type)}});
  return withItems(context, type, domain, element);
}

Value sliceByIndices(Context& context, const Value& array, const Value& domain) {
  if (domain.owner != nullptr) domain.owner->isAliased = true;
  return array.part(callCore(context, "_sliceByIndices", {array.shared(), domain.shared()}).expr);
}

const Type* unslicedType(Context& context, const Type* type) {
  if (!isIrregularSlice(context, type)) return type;
  const Values& arguments = compositeOf(context, type)->arguments;
  return callMethod(context, arguments[0], "_arrayType", {{{}, arguments[1]}}).type;
}

Value typeOfIrregular(Context& context, const Value& value) {
  Value type = Value::of(unslicedType(context, value.type));
  if (value.type->fields.empty()) return type;
  const Value bounds = Value::data(context.build().field(value.expr, 0));
  if (bounds.is(TypeKind::Domain)) type.items = {bounds, Value::of(bounds.type->index)};
  if (isIrregularArray(context, value.type)) type.items = {bounds, memberOf(context, type, "eltType", {})};
  return type;
}

const ir::Expr* makeIrregular(Context& context, const Value& type) {
  if (type.items.empty())
    fail(context, code::kUnsupportedUse, {},
         concat("the domain of '", type.type,
                "' is not known here: array types with run-time bounds as arguments are not supported"),
         "write the array's type with its domain");
  return takeValue(context, callMethod(context, Value::of(type.type), "_over",
                                       {{{}, type.items[0]}, {{}, type.items[1]}}));
}

const ir::Expr* initialIrregular(Context& context, const Value& value, const Value& declared) {
  const bool isDeclared = declared.is(ValueKind::Type);
  if (isDeclared && !isIrregular(context, declared.type)) return nullptr;
  if (value.is(ValueKind::Data) && isIrregularSlice(context, value.type))
    return initialIrregular(context, promotable(context, value), declared);
  Value type = declared;
  if (value.is(ValueKind::Sequence) && value.sequence->irregular != nullptr &&
      (!isDeclared || (isIrregularArray(context, declared.type) && declared.items.empty()))) {
    const bool namesElement =
        declared.is(ValueKind::Pattern) && declared.pattern->kind == Pattern::Kind::Array &&
        !declared.pattern->arguments.empty() && declared.pattern->arguments[0].is(ValueKind::Type);
    const Value element = isDeclared     ? memberOf(context, declared, "eltType", {})
                          : namesElement ? declared.pattern->arguments[0]
                                         : Value::of(elementTypeOf(context, value));
    type = irregularArrayType(context, Value::data(value.sequence->irregular), element);
  } else if (!isDeclared || (value.type == declared.type && declared.items.empty())) {
    return nullptr;
  }
  const Value made = temporary(context, defaultValue(context, type));
  Value target = made.shared();
  target.isMutable = true;
  assign(context, target, value);
  return takeValue(context, made);
}

void assignIrregularArray(Context& context, Name op, const Value& array, const Value& value) {
  assignWith(context, op, promotable(context, array), value);
}

Sequence overIrregular(Context& context, const Value& value) {
  const Value whole = stabilize(context, value);
  const bool isArray = isIrregularArray(context, value.type);
  Sequence sequence = mapped(iterate(context, callMethod(context, whole, "these")), [whole](Value element) {
    element.isMutable &= whole.isMutable;
    element.owner = whole.owner;
    element.usage = whole.usage;
    return element;
  });
  sequence.tagged = nullptr;
  sequence.irregular = isArray ? context.build().field(whole.expr, 0) : whole.expr;
  return sequence;
}

Value promotable(Context& context, const Value& value) {
  return isIrregular(context, value) ? sequenceValue(overIrregular(context, value)) : value;
}

Sequence alignedWith(Context& context, const Sequence& leader, Sequence follower) {
  if (leader.irregular == nullptr || follower.irregular == nullptr || !follower.hasPositions() ||
      ir::equal(leader.irregular, follower.irregular))
    return follower;
  follower.at = [&context, at = follower.at, own = follower.irregular,
                 led = leader.irregular](const Exprs& positions) {
    return at({callMethod(context, Value::data(own), "_positionLike",
                          {{{}, Value::data(led)}, {{}, Value::data(positions[0])}})
                   .expr});
  };
  return follower;
}

}  // namespace toyc::sema

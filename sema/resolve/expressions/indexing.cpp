// Tuples, and indexing of any data.

#include <algorithm>

#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

constexpr size_t kMaxTypeNameBytes = size_t{1} << 16U;

bool isIndex(const Value& value) {
  return value.is(TypeKind::Int) || value.is(TypeKind::Bool) || value.is(TypeKind::Enum);
}

/// An array in a tuple formal with no intent is the caller's, and may be written as an array formal may.
Value partOfTuple(Context& context, const Value& tuple, const ir::Expr* element,
                  std::optional<size_t> index) {
  Value part = tuple.part(element);
  if (tuple.usage == nullptr || !tuple.usage->lendsArrays) return part;
  part.isMutable |= element->type->is(TypeKind::Array);
  if (index) part.usage = elementUsage(context, tuple.usage, *index);
  return part;
}

Value elementAt(Context& context, const Value& array, const Values& indices, Name name) {
  tree::Builder& build = context.build();
  const Type* type = array.type;
  if (indices.size() != type->rank) {
    fail(context, code::kInvalidIndex, {},
         concat("this array has ", counted(type->rank, "dimension"), ", but is given ", std::ssize(indices),
                indices.size() == 1 ? " index" : " indices"));
  }
  const Value stable = stabilize(context, array);
  tree::Subscript subscript{.array = stable.expr,
                            .isChecked = context.input.checks,
                            .name = context.sources.isLibrary(context.span()) ? Name() : name};
  Exprs positions;
  for (unsigned i = 0; i < type->rank; ++i) {
    const bool isEnumerated = type->index->is(TypeKind::Enum) || indices[i].is(TypeKind::Enum);
    if (isEnumerated && indices[i].type != type->index)
      fail(context, code::kInvalidIndex, indices[i].span,
           concat("this array's indices have the type '", type->index, "', not '", indices[i].type, "'"));
    subscript.indices.push_back(indices[i].expr);
    subscript.firsts.push_back(firstIndex(context, rangeOf(context, build.arrayDomain(stable.expr), i)));
    positions.push_back(build.use(subscript.positions.emplace_back(build.result(context.types.integer()))));
  }
  build.append(std::move(subscript));
  return stable.part(build.element(stable.expr, positions));
}

Value indexArray(Context& context, const Value& array, Values indices, Name name) {
  if (indices.size() == 1 && (indices[0].is(TypeKind::Tuple) || indices[0].is(ValueKind::Pack)))
    indices = elementsOf(context, indices[0]);
  if (std::all_of(indices.begin(), indices.end(), isIndex)) return elementAt(context, array, indices, name);
  indices[0] = promotable(context, indices[0]);
  if (std::any_of(indices.begin(), indices.end(), isCollection)) {
    return promote(context, indices, [&context, whole = stabilize(context, array), name](const Values& each) {
      return indexArray(context, whole, each, name);
    });
  }
  for (Value& each : indices) {
    if (indices.size() > 1 && each.is(TypeKind::Domain) && each.type->rank == 1)
      each = Value::data(rangeOf(context, each.expr, 0));
    if (!isIndex(each) && !isPromotable(each))
      fail(context, code::kInvalidIndex, each.span, concat("an array cannot be indexed by ", describe(each)),
           each.is(TypeKind::Real) ? "write ': int' after the index" : "");
  }
  indices.insert(indices.begin(), array.shared());
  const Value slice = array.part(callCore(context, "_slice", indices).expr);
  return indices[1].type == slice.type->domain ? lendSlice(context, slice, array, indices[1]) : slice;
}

}  // namespace

Value index(Context& context, const Value& object, const Arguments& arguments, Name objectName) {
  Values indices;
  for (const Argument& argument : arguments) indices.push_back(argument.value);
  const bool isTuple = object.is(ValueKind::Pack) || object.is(TypeKind::Tuple);
  if (isTuple && indices.size() == 1 && isIndex(indices[0])) return tupleElement(context, object, indices[0]);
  const Value data = asData(context, object);
  if ((data.is(TypeKind::Array) || isIrregularArray(context, data.type)) && indices.size() == 1 &&
      indices[0].is(ValueKind::Data) && isIrregularDomain(context, indices[0].type))
    return sliceByIndices(context, data, indices[0]);
  if (data.is(TypeKind::Array)) return indexArray(context, data, indices, objectName);
  if (isProc(data.type)) return callProcValue(context, data, indices);
  if (data.is(TypeKind::Pointer) && indices.size() == 1 && !data.type->element->is(TypeKind::Void)) {
    tree::Builder& build = context.build();
    return Value::data(build.dereference(build.snapshot(build.make(
                           Op::PointerAdd, data.type, {data.expr, asInteger(context, indices[0])}))),
                       true);
  }
  if (const std::optional<Value> target = forwardee(context, data, "this"))
    return index(context, *target, arguments, objectName);
  if (!hasMember(context, data, "this"))
    fail(context, code::kInvalidIndex, object.span,
         concat(describe(data), " cannot be called or indexed in this way"));
  return callMethod(context, data, "this", arguments);
}

Value makeTuple(Context& context, const Values& elements) {
  if (std::ssize(elements) > kMaxTupleSize)
    fail(context, code::kCompileLimit, {}, concat("a tuple can have at most ", kMaxTupleSize, " elements"),
         "use an array");
  if (!elements.empty() &&
      std::all_of(elements.begin(), elements.end(), [](const Value& each) { return each.isType(); })) {
    Pattern pattern{.kind = Pattern::Kind::Tuple};
    Values types;
    for (const Value& element : elements) {
      pattern.arguments.push_back(withDefaults(context, element));
      if (pattern.arguments.back().is(ValueKind::Type))
        types.push_back(settleStorage(context, pattern.arguments.back(), kInlineArrayBytes));
    }
    return types.size() == elements.size() ? tupleType(context, std::move(types))
                                           : patternValue(context, pattern);
  }
  Exprs values;
  Symbol* lender = nullptr;
  for (const Value& element : elements) {
    // A tuple of variables does not take their objects.
    const bool lends = element.is(TypeKind::Class) && element.type->management == ir::Management::Owned &&
                       !element.isTemporary && !element.isLeaving;
    const Value held = lends ? convert(context, element, borrowed(context, element.type)) : element;
    lender = shorterLived(lender, held.lender);
    values.push_back(takeValue(context, held));
  }
  const ir::Expr* whole = context.build().tuple(std::move(values));
  if (whole->type->name.size() > kMaxTypeNameBytes || ir::layoutOf(whole->type).size > kMaxValueBytes)
    fail(context, code::kCompileLimit, {}, "this tuple is too large or too deeply nested");
  Value tuple = temporary(context, whole);
  tuple.lender = lender;
  return tuple;
}

Value tupleElement(Context& context, const Value& tuple, const Value& position) {
  tree::Builder& build = context.build();
  const bool isPack = tuple.is(ValueKind::Pack);
  const auto size = isPack ? std::ssize(tuple.items) : std::ssize(tuple.type->fields);
  const ir::Expr* at = build.snapshot(asInteger(context, position));
  const bool isKnown = at->isConstant() && at->integer >= 0 && at->integer < size;
  if (isKnown)
    return isPack ? tuple.items[at->integer]
                  : partOfTuple(context, tuple, build.field(tuple.expr, at->integer), at->integer);
  if (position.isParam)
    fail(context, code::kInvalidIndex, position.span,
         concat("this tuple has the indices 0..", size - 1, ", not ", at->integer));
  const Value data = stabilize(context, asData(context, tuple));
  if (data.type->element == nullptr) {
    fail(context, code::kNotParam, position.span,
         concat("the elements of '", data.type, "' differ in type, so its index must be a param"),
         "loop with 'for param', or over the tuple itself");
  }
  if (context.input.checks) {
    build.check(
        build.binary(Op::InRange, at, build.constant(size)),
        checkMessage(
            concat("halt reached - tuple index out of bounds\nnote: index was {} but tuple bounds are 0..",
                   size - 1),
            {at}),
        {at});
  }
  return partOfTuple(context, data, build.make(Op::Component, data.type->element, {data.expr, at}),
                     std::nullopt);
}

Values elementsOf(Context& context, const Value& tuple) {
  if (tuple.is(ValueKind::Pack)) return tuple.items;
  if (tuple.type == nullptr || !tuple.type->is(TypeKind::Tuple))
    fail(context, code::kTypeMismatch, tuple.span, concat("expected a tuple, but this is ", describe(tuple)));
  if (tuple.is(ValueKind::Type) && !tuple.items.empty()) return tuple.items;
  const bool isSpelledOut = tuple.is(ValueKind::Data) && tuple.expr->op == Op::Aggregate;
  const Value whole = isSpelledOut ? tuple : stabilize(context, tuple);
  Values elements;
  for (size_t i = 0; i < tuple.type->fields.size(); ++i) {
    elements.push_back(tuple.is(ValueKind::Type)
                           ? Value::of(tuple.type->fields[i].type)
                           : partOfTuple(context, whole, context.build().field(whole.expr, i), i));
    if (isSpelledOut) elements.back().expr = context.build().snapshot(elements.back().expr);
  }
  return elements;
}

}  // namespace toyc::sema

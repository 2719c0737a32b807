// Assignment in all its forms.

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

void assignParts(Context& context, const Value& target, const Value& value) {
  const Type* type = target.type;
  ir::Function* function = helper(context, "assign", type, context.types.voidType(), [&] {
    const Value to = Value::data(addParameter(context, type, true), true);
    const Value from = Value::data(addParameter(context, type, true), true);
    for (size_t i = 0; i < type->fields.size(); ++i)
      scoped(context, [&] { assign(context, fieldAt(context, to, i), fieldAt(context, from, i)); });
  });
  context.build().call(function, {target.expr, asPlace(context, value.expr)});
}

/// Whether assigning a new value by its bytes, and releasing the old one, is all that assigning its parts
/// does.
bool canReplace(Context& context, const Type* type) {
  if (type->is(TypeKind::Tuple))
    return std::all_of(type->fields.begin(), type->fields.end(),
                       [&](const ir::Field& field) { return canReplace(context, field.type); });
  return type->is(TypeKind::String) || type->is(TypeKind::Class) || isPlain(context, type);
}

/// The places in `(a, b) = tuple`, as a pack; None for `_`.
Value placesOf(Context& context, const ast::Expr& target) {
  const auto* tuple = target.as<ast::Tuple>();
  if (tuple == nullptr)
    return ast::isNamed(target, "_") ? Value() : stabilize(context, analyzePlace(context, target));
  Value places = Value::pack({});
  places.span = target.span;
  for (const ast::Expr* element : tuple->elements) places.items.push_back(placesOf(context, *element));
  return places;
}

/// The values are all computed before any target changes.
void assignEach(Context& context, Name op, const Value& targets, const Value& value) {
  const Values values =
      takeApart(context, value.is(ValueKind::Data) && value.expr->isPlace() && !value.isTemporary
                             ? temporary(context, context.build().snapshot(takeValue(context, value)))
                             : value);
  if (values.size() != targets.items.size()) {
    fail(context, code::kTypeMismatch, targets.span,
         concat("there are ", std::ssize(targets.items), " targets here, but the tuple has ",
                std::ssize(values), " elements"));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const Value& target = targets.items[i];
    Value each = values[i];
    each.isMutable |= value.isTemporary;
    if (target.is(ValueKind::Pack)) {
      assignEach(context, op, target, each);
    } else if (!target.is(ValueKind::None)) {
      assignWith(context, op, target, each);
    }
  }
}

/// If this is a field of a union, makes it the one in use. The others go back to their defaults.
void activate(Context& context, const ir::Expr* place) {
  if (!isUnionField(context, place)) return;
  const Value whole = Value::data((*place)[0], true);
  const size_t last = whole.type->fields.size() - 1;
  for (size_t i = 0; i < last; ++i) {
    const Value field = fieldAt(context, whole, i);
    if (static_cast<int64_t>(i) != place->integer)
      assign(context, field, temporary(context, defaultValue(context, typeOf(context, field))));
  }
  context.build().assign(fieldAt(context, whole, last).expr, context.build().constant(place->integer + 1));
}

void reduceInto(Context& context, const Value& target, const Value& value) {
  const Symbol* symbol = target.owner;
  if (symbol == nullptr || !symbol->scope->reductions.contains(symbol)) {
    fail(context, code::kNotAssignable, target.span, "'reduce=' needs a variable that has a reduce intent",
         "add a clause such as 'with (+ reduce total)' to the loop");
  }
  if (const auto reducer = symbol->scope->reducers.find(symbol); reducer != symbol->scope->reducers.end()) {
    callMethod(context, reducer->second, "accumulateOntoState", {{{}, target}, {{}, value}});
    return;
  }
  const Name op = symbol->scope->reductions.at(symbol);
  if (!target.is(TypeKind::Array)) return accumulate(context, op, target, value, false);
  const Value updates = promote(context, {target, value}, [&context, op](const Values& pair) {
    accumulate(context, op, pair[0], pair[1], false);
    return Value();
  });
  forEachInOrder(context, *updates.sequence, [](const Value&) {});
}

/// For a message: `x = min(x, ...)` is a reduction as much as `x += ...` is.
Name intendedOperator(const ast::Assign& statement) {
  const auto* call = statement.value->as<ast::Call>();
  const auto* callee = call != nullptr ? call->callee->as<ast::Identifier>() : nullptr;
  if (statement.op != "=") return statement.op;
  if (callee != nullptr) return callee->name;
  const auto* operation = statement.value->as<ast::Binary>();
  const auto* first = operation != nullptr ? operation->left->as<ast::Identifier>() : nullptr;
  const auto* target = statement.target->as<ast::Identifier>();
  if (first == nullptr || target == nullptr || first->name != target->name) return {};
  return operation->op == "*" ? "*=" : (operation->op == "+" ? "+=" : "");
}

}  // namespace

bool isUnionField(Context& context, const ir::Expr* place) {
  const Composite* owner = place->op == Op::Field ? compositeOf(context, (*place)[0]->type) : nullptr;
  return owner != nullptr && owner->aggregate->declaration->isUnion;
}

void assign(Context& context, const Value& target, const Value& value) {
  tree::Builder& build = context.build();
  const Type* type = target.type;
  if (type->is(TypeKind::Array)) return assignArray(context, "=", target, value);
  if (isIrregularArray(context, type)) return assignIrregularArray(context, "=", target, value);
  if (type->is(TypeKind::Domain)) return assignDomain(context, target, value);
  if (type->is(TypeKind::Atomic)) {
    const ir::Expr* stored =
        value.is(TypeKind::Atomic)
            ? build.intrinsic(ir::Intrinsic::AtomicLoad, {asPlace(context, value.expr)}, value.type->element)
            : asData(context, value).expr;
    build.intrinsic(
        ir::Intrinsic::AtomicStore,
        {target.expr,
         convert(context, value.is(TypeKind::Atomic) ? Value::data(stored) : value, type->element).expr});
    return;
  }
  if (type->is(TypeKind::Record) && tryOperator(context, "=", {target, value})) return;
  if (value.type == type) requireAllowed(context, type, "=");
  if (fitsOnlyByParts(context, value, type)) {
    const Values targets = elementsOf(context, target);
    const Values sources = takeApart(context, value);
    for (size_t i = 0; i < targets.size(); ++i) assignWith(context, "=", targets[i], sources[i]);
    return;
  }
  const Value converted = convert(context, value, type);
  checkLifetime(context, converted, &target);
  if (isPlain(context, type)) return build.assign(target.expr, converted.expr);
  if (!canReplace(context, type)) return assignParts(context, target, converted);
  const ir::Expr* place = build.bind(target.expr);
  const ir::Expr* taken = build.snapshot(takeValue(context, converted));
  const ir::Expr* old = build.local(type, place);
  build.assign(place, taken);
  release(context, old);
}

void assignWith(Context& context, Name op, const Value& target, const Value& value) {
  if (target.is(ValueKind::Sequence)) {
    const bool isElement =
        value.is(ValueKind::Data) &&
        (!value.type->isAggregate() || conversionCost(context, value, elementTypeOf(context, target)));
    const Value source =
        isElement ? value
                  : (isIrregular(context, value) ? promotable(context, value)
                                                 : elementsForPromotion(context, value).value_or(value));
    const Value pairs = promote(context, {target, source}, [&context, op](const Values& each) {
      assignWith(context, op, each[0], each[1]);
      return Value();
    });
    return forEachInParallel(context, *pairs.sequence, {{.origin = ir::LoopOrigin::Assignment}},
                             [](const Value&) {});
  }
  if (target.is(ValueKind::Pack)) return assignEach(context, op, target, asData(context, value));
  requireMutable(context, target, "assigned");
  if (op == "=") {
    assign(context, target, value);
    return activate(context, target.expr);
  }
  if (!target.type->isNumber() && !target.is(TypeKind::Bool) && tryOperator(context, op, {target, value}))
    return;
  if (target.is(TypeKind::Array)) return assignArray(context, op, target, value);
  if (isIrregularArray(context, target.type)) return assignIrregularArray(context, op, target, value);
  const Value place = stabilize(context, target);
  Value result = binary(context, op.substr(0, op.size() - 1), place, value);
  result.span = value.span;
  assign(context, place, result);
}

void analyzeAssignment(Context& context, const ast::Assign& statement) {
  if (initializesField(context, statement) || initializesVariable(context, statement)) return;
  if (const auto* targets = statement.target->as<ast::Tuple>();
      targets != nullptr && statement.op != "<=>" && statement.op != "reduce=") {
    const Value places = placesOf(context, *targets);
    const Value value = analyzeRead(context, *statement.value);
    // Slices in a tuple expression stand for their arrays' elements, even as those change.
    const auto isSlice = [&](const Value& each) {
      return each.is(TypeKind::Array) && each.type->isHeapArray() && isPlain(context, each.type);
    };
    return assignEach(context, statement.op, places,
                      value.is(ValueKind::Pack) && std::ranges::all_of(value.items, isSlice)
                          ? value
                          : asData(context, value));
  }
  const SaveAndRestore written(context.frame->written, statement.op == "=" ? statement.target->span : Span());
  const Value target = analyzePlace(context, *statement.target);
  if (target.frozenBy != nullptr) reportOuterVariable(context, target, intendedOperator(statement));
  const SaveAndRestore copied(context.frame->copied,
                              statement.op == "=" && target.is(TypeKind::Class) && isOwning(target.type)
                                  ? statement.value->span
                                  : Span());
  const Value value =
      statement.op == "<=>" ? analyze(context, *statement.value) : analyzeRead(context, *statement.value);
  if (value.is(ValueKind::None)) asData(context, value);
  if (statement.op == "<=>") return swap(context, target, value);
  if (statement.op == "reduce=") return reduceInto(context, target, value);
  assignWith(context, statement.op, target, value);
}

}  // namespace toyc::sema

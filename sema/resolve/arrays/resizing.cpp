// What assigning a domain does to an array over it.

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using tree::DomainLink;
using Step = DomainLink::Step;

/// Tells the views of `former` of the buffer that has taken its place.
void moveViews(Context& context, const ir::Expr* former, const ir::Expr* array) {
  tree::Builder& build = context.build();
  Exprs axes;
  for (const ir::Expr* each : {former, array}) {
    for (unsigned i = 0; i < array->type->rank; ++i) {
      const ir::Expr* range = rangeOf(context, build.arrayDomain(each), i);
      const ir::Expr* stride =
          range->type->isStrided ? build.field(range, ir::kRangeStride) : build.constant(1);
      axes.push_back(build.tuple({firstIndex(context, range), build.convert(stride, context.types.integer()),
                                  build.arraySize(each, i), build.arrayStep(each, i)}));
    }
  }
  build.append(DomainLink{.step = Step::MoveViews,
                          .place = array,
                          .shape = build.tuple({build.arrayData(former), build.tuple(axes)})});
}

void resize(Context& context, const Value& array, Value type, const ir::Expr* isNested) {
  tree::Builder& build = context.build();
  // The array goes on following what it did, so its new buffer follows nothing.
  type.items[0] = Value::data(build.snapshot(type.items[0].expr));
  const ir::Expr* isSame =
      binary(context, "==", Value::data(build.arrayDomain(array.expr)), type.items[0]).expr;
  if (!compiles(context, [&] { defaultValue(context, type); })) {
    return build.check(isSame, concat("halt reached - an array of '", array.type->element,
                                      "' cannot be resized, because its elements have no default value"));
  }
  emitIf(context, build.unary(Op::Not, isSame), [&] {
    const bool moves = holdsRecords(context, array.type);
    const ir::Expr* fresh =
        build.local(array.type, moves ? allocateArray(context, array.type, type.items[0].expr, {})
                                      : defaultValue(context, type));
    callCore(context, moves ? "_moveRecords" : "_keepElements", {array, Value::data(fresh, true)});
    const ir::Expr* former = build.local(array.type, array.expr);
    build.assign(array.expr, fresh);
    build.append(DomainLink{Step::Replace, array.expr});
    emitIf(context, isNested, [&] { nestArrays(context, array.expr); });
    moveViews(context, former, array.expr);
    moves ? freeBuffer(context, former) : release(context, former);
  });
}

/// Resizes the array at `level` of the domains in a record's field, which has this type.
void resizeWithin(Context& context, const Value& value, const Value& type, size_t level,
                  const ir::Expr* domain) {
  tree::Builder& build = context.build();
  if (value.is(TypeKind::Tuple)) {
    size_t i = 0;
    for (; level >= countDomains(value.type->fields[i].type); ++i)
      level -= countDomains(value.type->fields[i].type);
    return resizeWithin(context, value.part(build.field(value.expr, i)), type.items[i], level, domain);
  }
  if (level != 0 || !ir::ownsBuffer(value.type)) {
    return forEachInOrder(context, iterate(context, value), [&](const Value& element) {
      resizeWithin(context, element, type.items[1], level - (ir::ownsBuffer(value.type) ? 1 : 0), domain);
    });
  }
  Value resized = Value::of(value.type);
  resized.items = {Value::data(domain), type.items[1].items.empty()
                                            ? typeWithBounds(context, value.expr).items[1]
                                            : type.items[1]};
  resize(context, value, resized, build.boolean(true));
}

/// If this place is a record's field, the arrays that are declared over it.
std::vector<Dependent> dependentsOf(Context& context, const ir::Expr* place) {
  if (place->op != Op::Field || !(*place)[0]->type->is(TypeKind::Record)) return {};
  std::vector<Dependent> arrays = compositeOf(context, (*place)[0]->type)->dependents;
  std::erase_if(arrays,
                [&](const Dependent& each) { return static_cast<int64_t>(each.domain) != place->integer; });
  return arrays;
}

void resizeDependents(Context& context, const ir::Expr* place) {
  const std::vector<Dependent> dependents = dependentsOf(context, place);
  if (dependents.empty()) return;
  markCpuOnly(context, "gpu-resize");
  Composite& record = *compositeOf(context, (*place)[0]->type);
  ir::Function* function =
      helper(context, concat("resize fields ", place->integer), record.type, context.types.voidType(), [&] {
        const Value self = Value::data(addParameter(context, record.type, true), true);
        for (const Dependent& each : dependents) {
          resizeWithin(context, fieldAt(context, self, each.field),
                       declaredTypeOfField(context, record, self, each.field), each.level,
                       fieldAt(context, self, place->integer).expr);
        }
      });
  context.build().call(function, {(*place)[0]});
}

}  // namespace

const ir::Expr* makeShape(Context& context, size_t count, Exprs rest) {
  const Type* identity = context.types.pointer(context.types.voidType(), true);
  rest.insert(rest.begin(), context.build().zero(context.types.tuple(std::vector(count, identity))));
  return context.build().tuple(std::move(rest));
}

ir::Function* resizer(Context& context, const Type* array, const Type* shape) {
  return helper(context, "resize", array, context.types.voidType(), [&] {
    tree::Builder& build = context.build();
    const Value target = Value::data(addParameter(context, array, true), true);
    const ir::Expr* kept = addParameter(context, shape, true);
    const ir::Expr* isNested = addParameter(context, context.types.boolean(), false);
    size_t level = 0;
    const Value declared = typeOver(context, array, [&](const Type* type) {
      Value domain = Value::data(build.field(kept, level + 1));
      domain.follows = build.dereference(
          build.convert(build.field(build.field(kept, 0), level++), context.types.pointer(type, true)));
      return domain;
    });
    if (level == 1) return resize(context, target, declared, isNested);
    Value likeFirst = declared;
    likeFirst.items[1] = typeWithBounds(context, target.expr).items[1];
    emitIf(
        context, hasElements(context, target.expr), [&] { resize(context, target, likeFirst, isNested); },
        [&] { resize(context, target, declared, isNested); });
  });
}

const ir::Expr* recordsDomainOf(Context& context, const ir::Expr* array) {
  if (!ir::ownsBuffer(array->type)) return nullptr;
  size_t level = 0;
  for (const ir::Expr* place = array;
       place->op == Op::Field || place->op == Op::Component || place->op == Op::Element;
       place = (*place)[0]) {
    const Type* whole = (*place)[0]->type;
    if (whole->is(TypeKind::Record)) {
      for (const Dependent& each : compositeOf(context, whole)->dependents) {
        if (static_cast<int64_t>(each.field) == place->integer && each.level == level)
          return context.build().field((*place)[0], each.domain);
      }
      break;
    }
    level += ir::ownsBuffer(whole) ? 1 : 0;
    for (int64_t i = 0; place->op == Op::Field && i < place->integer; ++i)
      level += countDomains(whole->fields[i].type);
  }
  return nullptr;
}

Value detachedFrom(Context& context, const ir::Expr* record, Value type) {
  const ir::Variable* root = ir::rootVariable(record);
  forEachDomain(type, [&](Value& domain) {
    if (domain.is(TypeKind::Domain) && root != nullptr && ir::rootVariable(domain.expr) == root)
      domain = Value::data(context.build().snapshot(domain.expr));
  });
  return type;
}

void assignDomain(Context& context, const Value& domain, const Value& value) {
  tree::Builder& build = context.build();
  const ir::Expr* place = domain.expr;
  if (place->op == Op::Field) place = build.field(build.bind((*place)[0]), place->integer);
  if (place->op != Op::Field) place = build.bind(place);
  build.assign(place, mappedLike(context, initialValue(context, value, Value::of(domain.type)), place));
  resizeDependents(context, place);
  build.append(DomainLink{Step::Change, place});
  context.agenda.mayResize = true;
}

void requireNoDependents(Context& context, const Value& place) {
  if (!place.is(TypeKind::Domain) || dependentsOf(context, place.expr).empty()) return;
  fail(context, code::kUnsupportedUse, place.span,
       "a 'ref' to a record's domain field that has arrays is not supported",
       "assign the field by its name, or use 'const ref'");
}

}  // namespace toyc::sema

#include "sema/resolve/interface/arrays.h"

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using ir::LoopOrigin;
using Store = llvm::function_ref<void(const Value& element, const Value& value)>;

bool isUnfinished(const Context& context, const Type* type) {
  return type->is(TypeKind::Record) && compositeOf(context, type)->progress != Progress::Done;
}

const Type* storageFor(Context& context, const ir::Expr* domain, const Type* element, int64_t limit) {
  const Type* owned = context.types.array(element, domain->type, ir::Storage::Owned);
  if (!ir::isLiteral(domain) || domain->type->isStrided || !domain->type->index->is(TypeKind::Int) ||
      isUnfinished(context, element))
    return owned;
  std::vector<ir::FixedBound> bounds;
  int64_t bytes = std::max<int64_t>(ir::layoutOf(element).size, 1);
  for (unsigned i = 0; i < domain->type->rank; ++i) {
    const ir::Expr* range = rangeOf(context, domain, i);
    bounds.push_back({firstIndex(context, range)->integer, rangeSize(context, range)->integer});
    if (bounds.back().size <= 0 || bounds.back().size > limit || (bytes *= bounds.back().size) > limit)
      return owned;
  }
  return context.types.array(element, domain->type, ir::Storage::Fixed, bounds);
}

/// Whether `value` gives one element for each of the array's, rather than one for all.
bool spreads(Context& context, const Value& value, const Type* element) {
  if (isCollection(value)) return true;
  if (value.is(TypeKind::Range) || value.is(TypeKind::Domain)) return element->kind != value.type->kind;
  if (value.is(TypeKind::Record) || value.is(TypeKind::Class))
    return hasMember(context, value, "these") && !conversionCost(context, value, element);
  if (!value.is(TypeKind::Tuple) || conversionCost(context, value, element)) return false;
  // A tuple of single values is one row for each of the inner arrays.
  return !element->is(TypeKind::Array) ||
         (!value.type->fields.empty() && value.type->fields[0].type->isAggregate());
}

/// A tuple of tuples gives an array of several dimensions its rows.
Value withoutRows(Context& context, const Value& value, const Type* array) {
  if (array->rank == 1 || !value.is(TypeKind::Tuple) || !spreads(context, value, array->element))
    return value;
  Values cells = elementsOf(context, value);
  for (unsigned i = 1; i < array->rank && cells[0].is(TypeKind::Tuple); ++i) {
    for (const Value& row : std::exchange(cells, {})) {
      for (Value& cell : elementsOf(context, row)) cells.push_back(std::move(cell));
    }
  }
  return makeTuple(context, cells).shared();
}

/// An element of an array that ends here gives up its object.
Value takenIf(Context& context, bool ends, const Value& element) {
  const bool moves = ends && element.is(TypeKind::Class) && element.type->management == ir::Management::Owned;
  return moves ? temporary(context, moveOut(context, element)) : element;
}

void releaseFirst(Context& context, const ir::Expr* array, const ir::Expr* count) {
  tree::Builder& build = context.build();
  const ir::Expr* data = build.snapshot(build.arrayData(array));
  build.repeat(count, [&](const ir::Expr* order) {
    release(context, build.dereference(build.make(Op::PointerAdd, data->type, {data, order})));
  });
}

bool mustUndo(Context& context, const ir::Expr* array) {
  return context.frame->handler.slot != nullptr && !isPlain(context, array->type->element);
}

/// The source of a new array's elements, such that an error in one releases those before it. A loop that an
/// error can leave runs in order.
Sequence withUndo(Context& context, const ir::Expr* array, Sequence sequence) {
  if (!mustUndo(context, array)) return sequence;
  sequence.at = [&context, array, at = sequence.at, counts = sequence.counts](const Exprs& positions) {
    undoOnError(context,
                [=, &context] { releaseFirst(context, array, orderOf(context, positions, counts)); });
    return at(positions);
  };
  return sequence;
}

/// Gives the elements of a new array their first values.
void initializeEach(Context& context, const ir::Expr* array, const Sequence& sequence, ParallelPlan plan,
                    Consumer consume) {
  tree::Builder& build = context.build();
  if (sequence.hasPositions() || !mustUndo(context, array))
    return forEachInParallel(context, withUndo(context, array, sequence), std::move(plan), consume);
  const ir::Expr* count = build.local(context.types.integer(), build.constant(0));
  const auto consumeAndCount = [&](const Value& element) {
    consume(element);
    build.assign(count, build.add(count, build.constant(1)));
  };
  guarded(
      context, [&] { forEachInOrder(context, sequence, consumeAndCount); },
      [&] { releaseFirst(context, array, count); });
}

/// Runs `store` for each element of the array and its share of `value`, which may be None.
void fill(Context& context, const Value& array, const Value& value, ParallelPlan plan, bool isSerial,
          bool isNew, Store store) {
  if (value.is(TypeKind::Array) && value.type->rank != array.type->rank) {
    fail(context, code::kTypeMismatch, value.span,
         concat("an array of ", counted(array.type->rank, "dimension"),
                " cannot take its elements from one of ", value.type->rank),
         "use 'reshape'");
  }
  if (value.is(ValueKind::Data) && isIrregularDomain(context, value.type) &&
      spreads(context, value, array.type->element) && !context.sources.isLibrary(context.span()) &&
      value.type->fields[0].type == context.types.tuple({}))
    fail(context, code::kTypeMismatch, value.span,
         "a rectangular array cannot take its elements from an associative domain, which has no order",
         "use its 'sorted()'");
  Sequence target = iterate(context, array);
  target.isSerial = isSerial;
  if (value.is(ValueKind::Sequence) && !value.sequence->scan.empty() &&
      value.sequence->counts.size() == target.counts.size()) {
    Sequence shape = *value.sequence;
    shape.scan = {};
    zip(context, {sequenceValue(target), sequenceValue(shape)});
    return emitScan(
        context, isNew ? withUndo(context, array.expr, *value.sequence) : *value.sequence, isNew,
        [&](const Exprs& positions, const Value& prefix) { store(target.at(positions), prefix); });
  }
  const auto forEach = [&](const Sequence& sequence, Consumer consume) {
    if (isNew) return initializeEach(context, array.expr, sequence, std::move(plan), consume);
    forEachInParallel(context, sequence, std::move(plan), consume);
  };
  if (!spreads(context, value, array.type->element)) {
    Value each = value.is(ValueKind::None) ? value : stabilize(context, asData(context, value));
    if (each.is(ValueKind::Data) && isPlain(context, each.type))
      each.expr = context.build().snapshot(each.expr);
    each.owner = nullptr;
    return forEach(target, [&](const Value& element) { store(element, each); });
  }
  if (value.is(ValueKind::Sequence)) plan.loop.origin = value.sequence->origin;
  forEach(zip(context, {sequenceValue(target), value}),
          [&](const Value& pair) { store(pair.items[0], pair.items[1]); });
}

/// A plan for storing `value` in `array`: one bulk copy, where the bytes are all that matter.
ParallelPlan planFor(Context& context, const Value& array, const Value& value, LoopOrigin origin) {
  const bool isCopy = value.is(TypeKind::Array) && value.type->element == array.type->element &&
                      value.type->rank == array.type->rank && isPlain(context, array.type->element) &&
                      context.frame->attributes == nullptr;
  if (!isCopy) return {{.origin = origin}};
  return {{.origin = LoopOrigin::Copy, .copyTarget = array.expr, .copySource = value.expr}};
}

/// A source in a form whose descriptor or elements have an address.
Value pinned(Context& context, const Value& value) {
  return value.is(TypeKind::Array) ? stabilize(context, value.part(asPlace(context, value.expr))) : value;
}

}  // namespace

Value arrayType(Context& context, const Value& domain, const Value& element) {
  Value inner = element.is(ValueKind::None)
                    ? element
                    : settleStorage(context, withDefaults(context, element), kInlineArrayBytes);
  if (!domain.is(ValueKind::Data) || !inner.is(ValueKind::Type)) {
    Pattern pattern{.kind = Pattern::Kind::Array, .arguments = {inner}};
    if (domain.is(ValueKind::Pattern)) pattern.query = domain.pattern->query;
    if (domain.is(TypeKind::Domain))
      pattern.arguments.push_back(Value::param(context.build().constant(domain.type->rank)));
    Value generic = patternValue(context, pattern);
    if (domain.is(ValueKind::Data)) generic.items = {domain, inner};
    return generic;
  }
  if (inner.type->is(TypeKind::Void))
    fail(context, code::kInvalidType, {}, "an array's elements cannot have the type 'void'");
  if (isIrregular(context, domain)) return irregularArrayType(context, domain, inner);
  Value type = Value::of(context.types.array(inner.type, domain.type, ir::Storage::Owned));
  type.items = {domain.expr->op == Op::Aggregate ? domain : stabilize(context, domain), inner};
  return type;
}

Value settleStorage(Context& context, const Value& type, int64_t limit) {
  if (!type.is(ValueKind::Type) || !type.type->isHeapArray() || type.items.empty()) return type;
  Value settled = type;
  settled.type = storageFor(context, type.items[0].expr, type.type->element, limit);
  return settled;
}

const Type* arrayTypeOver(Context& context, const ir::Expr* domain, const Type* element) {
  return storageFor(context, domain, element, context.frame->inlineArrayBytes);
}

const Type* arrayTypeFor(Context& context, Sequence& sequence) {
  const Type* element = elementTypeOf(context, sequence);
  if (element->is(TypeKind::Void))
    fail(context, code::kTypeMismatch, {}, "this returns nothing for each element, so it makes no array");
  if (sequence.irregular != nullptr)
    return irregularArrayType(context, standIn(context, sequence.irregular->type), Value::of(element)).type;
  if (sequence.domain != nullptr) return arrayTypeOver(context, sequence.domain, element);
  if (sequence.counts.size() == 1 && sequence.counts[0]->isConstant())
    return arrayTypeOver(context, countedDomain(context, sequence.counts[0]), element);
  return context.types.array(element, context.types.domain(1, context.types.integer()), ir::Storage::Owned);
}

bool holdsRecords(Context& context, const Type* array) {
  return array->element->is(TypeKind::Record) && !isPlain(context, array->element);
}

bool mayMoveRecords(Context& context, const Value& value) {
  return value.is(TypeKind::Array) && holdsRecords(context, value.type) && mayMove(context, value);
}

const ir::Expr* makeArray(Context& context, const Value& value, const Value& type, Name name) {
  tree::Builder& build = context.build();
  if (value.is(ValueKind::Pack)) return makeArray(context, asData(context, value), type, name);
  const Type* wanted = type.type;
  if (mayMoveRecords(context, value) && value.type->element == wanted->element) {
    Value source = value;
    source.owner = nullptr;
    tree::Copy& copy = copyOrMove(context, value, [&context, source] {
      return makeArray(context, source, Value::of(source.type), {});
    });
    copy.result = context.program.makeVariable({}, value.type, context.span());
    return makeArray(context, temporary(context, build.use(copy.result)), type, name);
  }
  const bool hasShape = wanted->isFixedArray() || !type.items.empty();
  if (value.is(ValueKind::Data) && value.type == wanted && (wanted->isFixedArray() || !hasShape) &&
      (value.isTemporary || isPlain(context, wanted)))
    return takeValue(context, value);
  const ir::Expr* domain = !type.items.empty() ? type.items[0].expr : nullptr;
  const ir::Expr* followed = !type.items.empty() ? domainPlaceOf(context, type.items[0]) : nullptr;
  Value source = withoutRows(context, pinned(context, value), wanted);
  if (!hasShape) {
    if (!spreads(context, value, wanted->element))
      fail(context, code::kUnsupportedUse, {},
           concat("the domain of '", wanted,
                  "' is not known here: array types with run-time bounds as arguments are not supported"),
           "write the array's type with its domain");
    const Sequence sequence = value.is(ValueKind::Sequence) ? *value.sequence : iterate(context, source);
    if (sequence.isUnbounded)
      fail(context, code::kTypeMismatch, value.span, "an array cannot be made from an unbounded range");
    if (!sequence.hasPositions()) return collect(context, sequence, wanted, name);
    domain = sequence.domain != nullptr ? sequence.domain : countedDomain(context, sequence.counts[0]);
    followed = domainPlaceOf(context, value);
    if (domain->type->rank != wanted->rank)
      fail(context, code::kTypeMismatch, value.span,
           concat("expected '", wanted, "', but this has ", domain->type->rank, " dimensions"));
  }
  const Value array = Value::data(allocateArray(context, wanted, domain, name), true);
  const Value elementType = type.items.empty() ? Value::of(wanted->element) : type.items[1];
  followDomain(context, array.expr, followed, elementType);
  if (value.is(ValueKind::NoInit)) {
    if (isPlain(context, wanted->element)) return array.expr;
    if (!context.sources.isLibrary(value.span))
      fail(context, code::kTypeMismatch, value.span,
           concat("an array of '", wanted->element,
                  "' cannot be 'noinit', because its elements are more than their bytes"));
    source = {};
  }
  const bool mayEnd = value.is(TypeKind::Array) && value.type->element->is(TypeKind::Class) &&
                      value.type->element->management == ir::Management::Owned && mayMove(context, value);
  const bool ends = mayEnd || (value.is(TypeKind::Array) && value.isTemporary);
  // A default value is no loop of the user's, so it takes none of the statement's attributes.
  const SaveAndRestore attributes(context.frame->attributes,
                                  source.is(ValueKind::None) ? nullptr : context.frame->attributes);
  const bool launches =
      (context.frame->isDataParallel && context.frame->position == nullptr && !name.empty()) ||
      context.frame->attributes != nullptr;
  const bool isSerial =
      wanted->isFixedArray() && !launches && (context.staysSerial(wanted) || !value.is(ValueKind::Sequence));
  // A temporary array gives up its elements, and only its storage is left to free.
  const bool moves = value.is(TypeKind::Array) && value.isTemporary &&
                     value.type->element == wanted->element && holdsRecords(context, wanted) &&
                     cancelRelease(context, value.expr->variable);
  const auto initialize = [&](const Value& element, const Value& each) {
    if (moves) return initializePart(context, element.expr, each.expr);
    if (each.lender != nullptr && each.lender->name.empty() && value.is(ValueKind::Sequence) &&
        each.lender->block == context.build().block && canBorrow(wanted->element) && !isProc(wanted->element))
      fail(context, code::kDanglingBorrow, each.span,
           "this array would outlive the objects that it borrows from temporaries",
           "make an array of the 'owned' values themselves");
    initializePart(context, element.expr,
                   each.is(ValueKind::None)
                       ? defaultValue(context, elementType)
                       : initialValue(context, takenIf(context, ends, each), elementType));
  };
  guarded(
      context,
      [&] {
        fill(context, array, source, planFor(context, array, source, LoopOrigin::Initialization), isSerial,
             true, initialize);
      },
      [&] { freeBuffer(context, array.expr); });
  if (moves) freeBuffer(context, value.expr);
  if (mayEnd) {
    // If the source is needed again, it must be one whose elements may be left nil.
    copyOrMove(context, value, [&context, value] {
      probe(context, [&] {
        takeValue(context, iterate(context, value).at(Exprs(value.type->rank, context.build().constant(0))));
      });
      return nullptr;
    });
  }
  return build.use(array.expr->variable);
}

Value arrayLiteral(Context& context, const Values& elements, std::vector<size_t> shape) {
  tree::Builder& build = context.build();
  Values values;
  for (const Value& element : elements) values.push_back(asData(context, element));
  if (values.empty()) fail(context, code::kTypeMismatch, {}, "an array literal needs at least one element");
  Value common = values[0];
  for (const Value& value : values) {
    const Type* type = commonType(context, common, value);
    if (type == nullptr)
      fail(context, code::kTypeMismatch, value.span,
           concat("this element has the type '", value.type, "', but the earlier ones have '", common.type,
                  "'"));
    if (type != common.type) common = standIn(context, type);
  }
  if (common.is(TypeKind::Nil))
    fail(context, code::kTypeMismatch, {}, "'nil' alone does not say which class is meant");
  if (shape.empty()) shape = {values.size()};
  Exprs counts;
  Values ranges;
  for (const size_t extent : shape) {
    counts.push_back(build.constant(static_cast<int64_t>(extent)));
    ranges.push_back(Value::data(rangeOf(context, countedDomain(context, counts.back()), 0)));
  }
  const ir::Expr* domain = makeDomain(context, ranges).expr;
  const Type* element =
      common.is(TypeKind::Array) && isPlain(context, common.type) ? storedType(context, common) : common.type;
  const ir::Expr* array = allocateArray(context, arrayTypeOver(context, domain, element), domain, {});
  for (size_t i = 0; i < values.size(); ++i) {
    initializePart(
        context, build.element(array, positionsAt(context, build.constant(static_cast<int64_t>(i)), counts)),
        initialValue(context, values[i], Value::of(element)));
  }
  return temporary(context, array);
}

void assignArray(Context& context, Name op, const Value& array, const Value& value) {
  const Value target = pinned(context, array);
  const Value source = withoutRows(context, pinned(context, value), target.type);
  if (op == "=" && source.type == target.type && source.is(TypeKind::Array) && target.type->isFixedArray() &&
      isPlain(context, target.type)) {
    return context.build().assign(target.expr, source.expr);
  }
  fill(context, target, source,
       planFor(context, target, op == "=" ? source : Value(), LoopOrigin::Assignment),
       context.staysSerial(target.type), false, [&](const Value& element, const Value& each) {
         assignWith(context, op, element,
                    takenIf(context, value.isTemporary && value.is(TypeKind::Array), each));
       });
}

void nestArrays(Context& context, const ir::Expr* place) {
  if (!place->type->is(TypeKind::Array) &&
      (!place->type->is(TypeKind::Tuple) || !ir::holds(place->type, TypeKind::Array)))
    return;
  context.build().append(tree::Nest{place});
  if (ir::holdsBuffer(place->type))
    context.build().append(tree::DomainLink{tree::DomainLink::Step::Replace, place});
}

void freeBuffer(Context& context, const ir::Expr* array) {
  if (!array->type->isHeapArray()) return;
  stopFollowing(context, array);
  context.build().intrinsic(ir::Intrinsic::FreeArray, {context.build().arrayData(array)});
}

const ir::Expr* allocateArray(Context& context, const Type* type, const ir::Expr* domain, Name name) {
  tree::Builder& build = context.build();
  ir::Variable* array = context.program.makeVariable(std::string(name), type, build.span);
  if (type->isFixedArray()) {
    build.declare(array);
    return build.use(array);
  }
  domain = convertShape(context, domain, type->domain);
  if (domain->op != Op::Aggregate) domain = build.snapshot(domain);
  Exprs sizes;

  for (unsigned i = 0; i < type->rank; ++i) {
    requireCountable(context, isCountable(context, rangeOf(context, domain, i)));
    sizes.push_back(build.snapshot(rangeSize(context, rangeOf(context, domain, i))));
  }
  declarePlacement(context, placementOf(context, domain, sizes));
  build.append(tree::NewArray{array, domain, std::move(sizes), std::string(name)});
  return build.use(array);
}

}  // namespace toyc::sema

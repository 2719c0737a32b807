#include "sema/resolve/interface/sequences.h"

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/cursors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/overloads.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

constexpr int64_t kEndless = INT64_MAX;

/// The index at each position of a range that does not change.
std::function<const ir::Expr*(const ir::Expr*)> indexer(Context& context, const ir::Expr* range) {
  tree::Builder& build = context.build();
  const ir::Expr* first = build.snapshot(firstIndex(context, range));
  const ir::Expr* stride =
      range->type->isStrided ? build.snapshot(build.field(range, ir::kRangeStride)) : build.constant(1);
  return [&build, first, stride, type = range->type->index](const ir::Expr* position) {
    return build.convert(build.add(first, build.multiply(position, stride)), type);
  };
}

/// Keeps the parts of a literal visible, so that constant bounds stay constant.
const ir::Expr* frozen(Context& context, const ir::Expr* shape) {
  if (shape->op != Op::Aggregate) return context.build().snapshot(shape);
  Exprs parts;
  for (const ir::Expr* part : shape->operands) parts.push_back(frozen(context, part));
  return context.build().make(Op::Aggregate, shape->type, std::move(parts));
}

Sequence overRange(Context& context, const Value& value) {
  tree::Builder& build = context.build();
  const Type* type = value.type;
  if (!type->hasLow && (!type->isStrided || !type->hasHigh))
    fail(context, code::kNotIterable, value.span,
         "this range has no first index, so nothing can loop over it");
  const ir::Expr* range = frozen(context, value.expr);
  if (!type->index->is(TypeKind::Int) && !type->hasHigh && !type->isStrided) {
    // A range of enums or bools ends with the last of them.
    const int64_t count = type->index->is(TypeKind::Bool)
                              ? 2
                              : std::ssize(context.typeTable.enumerations.at(type->index).values);
    return overRange(context, makeRange(context, Value::data(build.field(range, ir::kRangeLow)),
                                        Value::data(build.constant(count - 1, type->index)), false));
  }
  Sequence sequence{.isUnbounded = !type->hasLow || !type->hasHigh};
  sequence.counts = {sequence.isUnbounded ? build.constant(kEndless)
                                          : build.snapshot(rangeSize(context, range))};
  if (!sequence.isUnbounded) {
    sequence.domain = makeDomain(context, {Value::data(range)}).expr;
    // Freezing hides the form of the bounds, which often settles this.
    const ir::Expr* asWritten = isCountable(context, value.expr);
    sequence.areCountable = {asWritten->isConstant() ? asWritten : isCountable(context, range)};
  }
  sequence.at = [indexAt = indexer(context, range)](const Exprs& at) { return Value::data(indexAt(at[0])); };
  return sequence;
}

Sequence overDomain(Context& context, const Value& value) {
  tree::Builder& build = context.build();
  Sequence sequence{.domain = frozen(context, value.expr), .follows = domainPlaceOf(context, value)};
  std::vector<std::function<const ir::Expr*(const ir::Expr*)>> indexers;
  for (unsigned i = 0; i < value.type->rank; ++i) {
    const ir::Expr* range = rangeOf(context, sequence.domain, i);
    sequence.counts.push_back(build.snapshot(rangeSize(context, range)));
    sequence.areCountable.push_back(isCountable(context, range));
    indexers.push_back(indexer(context, range));
  }
  sequence.at = [&build, indexers](const Exprs& at) {
    Exprs indices;
    for (size_t i = 0; i < at.size(); ++i) indices.push_back(indexers[i](at[i]));
    return Value::data(indices.size() == 1 ? indices[0] : build.tuple(indices));
  };
  return sequence;
}

Sequence overArray(Context& context, const Value& value) {
  tree::Builder& build = context.build();
  const Value array = stabilize(context, value);
  Sequence sequence{.domain = build.arrayDomain(array.expr), .follows = domainPlaceOf(context, value)};
  for (unsigned i = 0; i < value.type->rank; ++i) sequence.counts.push_back(build.arraySize(array.expr, i));
  sequence.at = [&build, array](const Exprs& at) { return array.part(build.element(array.expr, at)); };
  return sequence;
}

Sequence overTuple(Context& context, const Value& value) {
  tree::Builder& build = context.build();
  const Value tuple = stabilize(context, value);
  if (tuple.is(ValueKind::Data) && tuple.type->element != nullptr) {
    const Value place = tuple.part(asPlace(context, tuple.expr));
    return {.counts = {build.constant(std::ssize(tuple.type->fields))},
            .at = [&build, place](const Exprs& at) {
              return place.part(build.make(Op::Component, place.type->element, {place.expr, at[0]}));
            }};
  }
  // The elements differ in type, so the loop's body is analyzed for each.
  return {.isSerial = true,
          .isUnrolled = tuple.is(ValueKind::Data) && !tuple.type->fields.empty(),
          .generate = [&context, elements = elementsOf(context, tuple)](Consumer consume) {
            for (size_t i = 0; i < elements.size() && !context.frame->hasLeft; ++i) consume(elements[i]);
          }};
}

void checkSameSize(Context& context, const ir::Expr* left, const ir::Expr* right) {
  if (!context.input.checks) return;
  context.build().check(
      context.build().binary(Op::Equal, left, right),
      checkMessage("halt reached - zippered iterations have non-equal lengths ({} and {})", {left, right}),
      {left, right});
}

void emitZip(Context& context, const std::vector<Sequence>& parts, size_t leader, Consumer consume) {
  constexpr const char* kUnequal = "halt reached - zippered iterations have non-equal lengths";
  tree::Builder& build = context.build();
  const ir::Expr* counter = build.local(context.types.integer(), build.constant(0));
  std::map<size_t, Cursor> cursors;
  for (size_t i = leader + 1; i < parts.size(); ++i) {
    if (!parts[i].hasPositions()) cursors.emplace(i, Cursor::over(context, parts[i]));
  }
  parts[leader].generate([&](const Value& led) {
    scoped(context, [&] {
      const ir::Expr* order = build.snapshot(counter);
      build.assign(counter, build.add(order, build.constant(1)));
      Values items;
      for (size_t i = 0; i < parts.size(); ++i) {
        const Sequence& part = parts[i];
        if (i == leader) {
          items.push_back(led);
        } else if (part.hasPositions()) {
          if (!part.isUnbounded)
            build.check(build.binary(Op::Less, order, product(context, part.counts)), kUnequal);
          items.push_back(part.at(positionsAt(context, order, part.counts)));
        } else {
          build.check(cursors.at(i).advance(), kUnequal);
          items.push_back(cursors.at(i).current());
        }
      }
      consume(Value::pack(std::move(items)));
    });
  });
  if (context.frame->hasLeft) return;
  for (const Sequence& part : parts) {
    if (part.hasPositions() && !part.isUnbounded)
      checkSameSize(context, counter, product(context, part.counts));
  }
  for (const auto& [index, cursor] : cursors) build.check(build.unary(Op::Not, cursor.advance()), kUnequal);
}

/// The first operand that has no positions is inlined. The others like it are pulled, and the rest follow a
/// counter.
Sequence zipInOrder(Context& context, const std::vector<Sequence>& parts, size_t leader) {
  return {.isSerial = true, .generate = [&context, parts, leader](Consumer consume) {
            scoped(context, [&] { emitZip(context, parts, leader, consume); });
          }};
}

void loopFrom(Context& context, const Sequence& sequence, Exprs& positions, Consumer consume) {
  if (positions.size() == sequence.counts.size()) return consume(sequence.at(positions));
  tree::Builder& build = context.build();
  const size_t dimension = positions.size();
  tree::Repeat& loop = build.repeat(sequence.counts[dimension], [&](const ir::Expr* position) {
    positions.push_back(position);
    build.splice(nested(context, [&] { loopFrom(context, sequence, positions, consume); }));
    positions.pop_back();
  });
  if (!sequence.areCountable.empty()) loop.isCountable = sequence.areCountable[dimension];
}

/// As in Chapel, a loop over a constant collection may call a `these` that takes it by `ref`, if it has no
/// other.
Value asLoopedOver(Context& context, Value collection) {
  const auto takesRef = [&](Proc* each) {
    return each->declaration->thisIntent == Intent::Ref || !acceptsReceiver(context, *each, collection);
  };
  if (!collection.isMutable && collection.is(TypeKind::Record) && collection.expr->isPlace() &&
      collection.frozenBy == nullptr && !isPlain(context, collection.type) &&
      std::ranges::all_of(methodsFor(context, collection, "these"), takesRef))
    collection.isMutable = true;
  return collection;
}

}  // namespace

const ir::Expr* product(Context& context, const Exprs& counts) {
  const ir::Expr* total = context.build().constant(1);
  for (const ir::Expr* count : counts) total = context.build().multiply(total, count);
  return total;
}

const ir::Expr* orderOf(Context& context, const Exprs& positions, const Exprs& counts) {
  const ir::Expr* order = positions[0];
  for (size_t i = 1; i < counts.size(); ++i)
    order = context.build().add(context.build().multiply(order, counts[i]), positions[i]);
  return order;
}

Exprs positionsAt(Context& context, const ir::Expr* order, const Exprs& counts) {
  tree::Builder& build = context.build();
  Exprs positions(counts.size());
  for (size_t i = counts.size(); i-- > 1;) {
    order = build.snapshot(order);
    positions[i] = build.binary(Op::Remainder, order, counts[i]);
    order = build.binary(Op::Divide, order, counts[i]);
  }
  positions[0] = order;
  return positions;
}

Value sequenceValue(Sequence sequence) {
  return {.kind = ValueKind::Sequence, .sequence = std::make_shared<Sequence>(std::move(sequence))};
}

bool isPromotable(const Value& value) {
  return isCollection(value) || value.is(TypeKind::Range) || value.is(TypeKind::Domain);
}

Sequence iterate(Context& context, const Value& value) {
  if (value.is(ValueKind::Sequence))
    return value.sequence->scan.empty() ? *value.sequence : overArray(context, asData(context, value));
  if (value.is(TypeKind::Range)) return overRange(context, value);
  if (value.is(TypeKind::Domain)) return overDomain(context, value);
  if (value.is(TypeKind::Array)) return overArray(context, value);
  if (value.is(TypeKind::Tuple) || value.is(ValueKind::Pack)) return overTuple(context, value);
  if (value.is(ValueKind::Type) && value.type->is(TypeKind::Enum)) {
    const auto constant = [&](int64_t ordinal) {
      return Value::param(context.build().constant(ordinal, value.type));
    };
    return overRange(
        context,
        makeRange(context, constant(0),
                  constant(std::ssize(context.typeTable.enumerations.at(value.type).values) - 1), false));
  }
  if (isIrregular(context, value)) return overIrregular(context, value);
  if (const std::optional<Value> target = forwardee(context, value, "these"))
    return iterate(context, *target);
  if (hasMember(context, value, "these"))
    return iterate(context, callMethod(context, asLoopedOver(context, value), "these"));
  fail(context, code::kNotIterable, value.span, concat("cannot loop over ", describe(value)),
       value.is(TypeKind::Int) ? "write a range such as '0..<n'" : "");
}

std::optional<Value> elementsForPromotion(Context& context, const Value& value) {
  const Composite* composite = value.is(ValueKind::Data) ? compositeOf(context, value.type) : nullptr;
  if (composite == nullptr || context.sources.isLibrary(context.span()) || value.type->isNilable ||
      isParamRecord(context, value.type) || !hasMember(context, value, "these"))
    return std::nullopt;
  return sequenceValue(iterate(context, value));
}

Sequence zip(Context& context, const Values& operands) {
  std::vector<Sequence> parts;
  for (const Value& operand : operands) parts.push_back(iterate(context, operand));
  if (parts.empty()) fail(context, code::kNotIterable, {}, "'zip' needs something to loop over");
  if (const auto generator = std::ranges::find(parts, false, &Sequence::hasPositions);
      generator != parts.end())
    return withParallelZip(context, zipInOrder(context, parts, generator - parts.begin()), parts);
  const auto bounded =
      std::find_if(parts.begin(), parts.end(), [](const Sequence& part) { return !part.isUnbounded; });
  const Sequence& leader = bounded != parts.end() ? *bounded : parts[0];
  Sequence zipped{.counts = leader.counts,
                  .areCountable = leader.areCountable,
                  .isUnbounded = leader.isUnbounded,
                  .domain = leader.domain,
                  .follows = leader.follows,
                  .irregular = leader.irregular};
  for (Sequence& part : parts) {
    zipped.isSerial |= part.isSerial;
    if (part.isUnbounded || &part == &leader) continue;
    part = alignedWith(context, leader, part);
    if (part.counts.size() != leader.counts.size())
      checkSameSize(context, product(context, leader.counts), product(context, part.counts));
    for (size_t i = 0; part.counts.size() == leader.counts.size() && i < part.counts.size(); ++i)
      checkSameSize(context, leader.counts[i], part.counts[i]);
  }
  zipped.at = [&context, parts, counts = leader.counts](const Exprs& at) {
    Values items;
    for (const Sequence& part : parts)
      items.push_back(part.at(part.counts.size() == at.size()
                                  ? at
                                  : positionsAt(context, orderOf(context, at, counts), part.counts)));
    return Value::pack(std::move(items));
  };
  return withParallelZip(context, std::move(zipped), parts);
}

Sequence mapped(const Sequence& source, std::function<Value(const Value&)> apply) {
  Sequence result = source;
  result.elementType = nullptr;
  if (source.tagged) {
    result.tagged = [tagged = source.tagged, apply](Name tag, const Value& followThis) {
      const std::optional<Sequence> version = tagged(tag, followThis);
      return version && tag != "leader" ? mapped(*version, apply) : version;
    };
  }
  if (source.candidates) {
    result.filter = [filter = source.filter, apply](const Value& index, FilterPart part, Consumer consume) {
      filter(index, part,
             [&](const Value& given) { consume(part == FilterPart::Test ? given : apply(given)); });
    };
  }
  if (source.hasPositions()) {
    result.at = [at = source.at, apply](const Exprs& positions) { return apply(at(positions)); };
  } else {
    result.generate = [generate = source.generate, apply](Consumer consume) {
      generate([&](const Value& element) { consume(apply(element)); });
    };
  }
  return result;
}

Sequence flattened(Context& context, Sequence source) {
  source.domain = source.irregular = nullptr;
  if (source.counts.size() <= 1) return source;
  source.at = [&context, at = source.at, counts = source.counts](const Exprs& order) {
    return at(positionsAt(context, order[0], counts));
  };
  for (const ir::Expr* test : std::exchange(source.areCountable, {})) requireCountable(context, test);
  source.counts = {context.build().snapshot(product(context, source.counts))};
  return source;
}

Value promote(Context& context, const Values& operands, std::function<Value(const Values&)> apply) {
  Values shared;
  Values promoted;
  for (const Value& operand : operands) {
    if (isPromotable(operand)) promoted.push_back(operand);
    shared.push_back(isPromotable(operand) ? Value() : readOnce(context, operand));
  }
  Sequence result = mapped(zip(context, promoted), [&context, shared, apply = std::move(apply),
                                                    span = context.span()](const Value& elements) {
    const SaveAndRestore at(context.build().span, span);
    Values each = shared;
    size_t next = 0;
    for (Value& value : each) {
      if (value.is(ValueKind::None)) value = elements.items[next++];
    }
    return apply(each);
  });
  return sequenceValue(std::move(result));
}

const Type* elementTypeOf(Context& context, const Value& value) {
  if (value.is(ValueKind::Sequence)) return elementTypeOf(context, *value.sequence);
  if (value.is(TypeKind::Array)) return value.type->element;
  return indexOf(context, value.type);
}

const Type* elementTypeOf(Context& context, Sequence& sequence) {
  if (sequence.elementType != nullptr) return sequence.elementType;
  const SaveAndRestore inlined(context.frame->inlineArrayBytes, kInlineArrayBytes);
  const auto note = [&](const Value& element) {
    const Type* type = element.is(ValueKind::None) ? context.types.voidType() : storedType(context, element);
    if (sequence.elementType != nullptr && type != sequence.elementType)
      type = commonType(context, standIn(context, sequence.elementType), standIn(context, type));
    if (type == nullptr)
      fail(context, code::kTypeMismatch, element.span,
           concat("the elements differ in type: an earlier one is '", sequence.elementType, "'"));
    sequence.elementType = type;
  };
  probe(context, [&] { forEachInOrder(context, sequence, note); });
  if (sequence.elementType == nullptr)
    fail(context, code::kTypeMismatch, {}, "this yields nothing, so its elements have no type");
  return sequence.elementType;
}

void forEachInOrder(Context& context, const Sequence& sequence, Consumer consume) {
  Exprs positions;
  if (sequence.hasPositions()) return loopFrom(context, sequence, positions, consume);
  sequence.generate([&](const Value& element) { scoped(context, [&] { consume(element); }); });
}

}  // namespace toyc::sema

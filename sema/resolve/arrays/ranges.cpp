// Ranges and domains, as far as loops and arrays need them. The library has the rest.

#include "ir/domain_maps.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"

namespace toyc::sema {
namespace {

const ir::Expr* widen(Context& context, const ir::Expr* value) {
  return context.build().convert(value, context.types.integer());
}

/// `low..end - 1`. For an unsigned index that is the empty range `1..0` if `end` is 0, unless `count` shows
/// that `end` has wrapped around from above.
const ir::Expr* upTo(Context& context, const Type* type, const ir::Expr* low, const ir::Expr* end,
                     const ir::Expr* count = nullptr) {
  tree::Builder& build = context.build();
  const Type* index = type->index;
  end = build.snapshot(end);
  const ir::Expr* high = build.convert(build.subtract(widen(context, end), build.constant(1)), index);
  if (index->is(TypeKind::Int) && !index->isSigned) {
    const ir::Expr* wraps = build.binary(Op::Equal, end, build.zero(index));
    if (count != nullptr)
      wraps = build.binary(Op::And, wraps, build.binary(Op::Equal, count, build.constant(0)));
    low = build.conditional(wraps, build.constant(1, index), low);
    high = build.conditional(wraps, build.zero(index), high);
  }
  return build.make(Op::Aggregate, type, {low, high});
}

}  // namespace

Value makeRange(Context& context, const Value& low, const Value& high, bool excludesHigh) {
  tree::Builder& build = context.build();
  const bool hasLow = low.is(ValueKind::Data);
  const bool hasHigh = high.is(ValueKind::Data);
  if (low.is(TypeKind::Record) || high.is(TypeKind::Record)) {
    const auto bound = [&](const Value& value) {
      return value.is(ValueKind::Data) ? value : Value::param(build.constant(0));
    };
    const auto flag = [&](bool value) { return Value::param(build.boolean(value)); };
    return callCore(context, "_rangeOfRecords",
                    {bound(low), bound(high), flag(hasLow), flag(hasHigh), flag(excludesHigh)});
  }
  const Type* index = hasLow && hasHigh ? commonType(context, low, high) : (hasLow ? low : high).type;
  const auto isNegative = [](const Value& bound) {
    return bound.isParam && bound.is(TypeKind::Int) && bound.type->isSigned && bound.expr->integer < 0;
  };
  const bool wraps = index != nullptr && index->is(TypeKind::Int) && !index->isSigned &&
                     (isNegative(low) || isNegative(high));
  if (wraps || (!hasLow && !hasHigh)) index = context.types.integer();
  if (index == nullptr ||
      (!index->is(TypeKind::Int) && !index->is(TypeKind::Enum) && !index->is(TypeKind::Bool))) {
    const Value& wrong = hasLow && (!low.is(TypeKind::Int) || !hasHigh) ? low : high;
    fail(context, code::kTypeMismatch, wrong.span,
         concat("the bounds of a range must be integers, but this is ", describe(wrong)),
         wrong.is(TypeKind::Real) ? "write ': int' after it" : "");
  }
  const Type* type = context.types.range(index, false, hasLow, hasHigh);
  const auto bound = [&](const Value& value) {
    return value.is(ValueKind::Data) ? build.snapshot(build.convert(value.expr, index)) : build.zero(index);
  };
  const ir::Expr* first = bound(low);
  return Value::data(excludesHigh ? upTo(context, type, first, bound(high))
                                  : build.make(Op::Aggregate, type, {first, bound(high)}));
}

std::optional<Value> countRange(Context& context, const Value& range, const Value& count) {
  if (!range.is(TypeKind::Range) || !range.type->hasLow || range.type->hasHigh || range.type->isStrided ||
      !range.type->index->is(TypeKind::Int) || !count.is(TypeKind::Int))
    return std::nullopt;
  tree::Builder& build = context.build();
  const Type* index = range.type->index;
  const ir::Expr* size = build.snapshot(widen(context, count.expr));
  if (context.input.checks && count.type->isSigned) {
    build.check(
        build.binary(Op::LessEqual, build.constant(0), size),
        checkMessage("halt reached - With a negative count ({}), the range must have a last index.", {size}),
        {size});
  }
  const ir::Expr* low = build.snapshot(build.field(range.expr, ir::kRangeLow));
  return Value::data(
      upTo(context, context.types.range(index), low, build.add(low, build.convert(size, index)), size));
}

Value makeDomain(Context& context, const Values& ranges) {
  if (ranges.size() == 1 && (ranges[0].is(TypeKind::Domain) || isIrregular(context, ranges[0])))
    return ranges[0];
  std::optional<Value> index;
  bool isStrided = false;
  for (const Value& range : ranges) {
    if (!range.is(TypeKind::Range)) {
      fail(context, code::kTypeMismatch, range.span,
           concat("a domain is made of ranges, but this is ", describe(range)),
           range.is(TypeKind::Int) ? "write a range such as '0..<n'" : "");
    }
    if (!range.type->hasLow || !range.type->hasHigh)
      fail(context, code::kTypeMismatch, range.span, "a domain's ranges need both bounds");
    const Value own = standIn(context, range.type->index);
    const Type* common = index ? commonType(context, *index, own) : own.type;
    if (common == nullptr ||
        (index && index->type->isSigned != own.type->isSigned && own.type->bits == index->type->bits))
      fail(context, code::kTypeMismatch, range.span, "the ranges of a domain must have one index type");
    index = standIn(context, common);
    isStrided |= range.type->isStrided;
  }
  if (!index) fail(context, code::kTypeMismatch, {}, "a domain needs at least one range");
  Exprs dimensions;
  for (const Value& range : ranges)
    dimensions.push_back(convertShape(context, range.expr, context.types.range(index->type, isStrided)));
  return Value::data(ir::makeDomain(context.program,
                                    context.types.domain(ranges.size(), index->type, isStrided), dimensions));
}

const ir::Expr* convertShape(Context& context, const ir::Expr* shape, const Type* type) {
  tree::Builder& build = context.build();
  if (shape->type == type) return shape;
  if (shape->op != Op::Aggregate) shape = build.snapshot(shape);
  Exprs fields;
  if (type->is(TypeKind::Domain)) {
    for (unsigned i = 0; i < type->rank; ++i)
      fields.push_back(convertShape(context, rangeOf(context, shape, i),
                                    context.types.range(type->index, type->isStrided)));
    return ir::makeDomain(context.program, type, fields, shape);
  }
  const auto indexAt = [&](size_t field) { return build.convert(build.field(shape, field), type->index); };
  fields = {indexAt(ir::kRangeLow), indexAt(ir::kRangeHigh)};
  const ir::Expr* stride = shape->type->isStrided ? build.field(shape, ir::kRangeStride) : build.constant(1);
  if (type->isStrided) {
    fields.insert(fields.end(),
                  {stride, shape->type->isStrided ? indexAt(ir::kRangeAlignment) : build.zero(type->index)});
  } else {
    build.check(build.binary(Op::Equal, stride, build.constant(1)),
                checkMessage("halt reached - a range with the stride {} cannot become one with the stride 1",
                             {stride}),
                {stride});
  }
  return build.make(Op::Aggregate, type, std::move(fields));
}

const ir::Expr* rangeOf(Context& context, const ir::Expr* domain, unsigned dimension) {
  return context.build().field(context.build().field(domain, ir::kDomainRanges), dimension);
}

const ir::Expr* firstIndex(Context& context, const ir::Expr* range) {
  return widen(context, range->type->isStrided ? callMethod(context, Value::data(range), "first").expr
                                               : context.build().field(range, ir::kRangeLow));
}

const ir::Expr* isCountable(Context& context, const ir::Expr* range) {
  constexpr int64_t kModest = int64_t{1} << 58;
  tree::Builder& build = context.build();
  const Type* index = range->type->index;
  if (range->type->isStrided || !index->is(TypeKind::Int) || index->bits < 64) return build.boolean(true);
  const ir::Expr* low = build.field(range, ir::kRangeLow);
  const ir::Expr* high = build.field(range, ir::kRangeHigh);
  const bool isBelowGreatest = high->op == Op::Add && (*high)[1]->isConstant(-1);
  if (index->isSigned && low->isConstant() && low->integer >= (isBelowGreatest ? 0 : 1))
    return build.boolean(true);
  const Type* distance = context.types.integer(64, false);
  const ir::Expr* isNarrow = build.binary(Op::Less, build.convert(build.subtract(high, low), distance),
                                          build.constant(INT64_MAX, distance));
  // This implies the rest, and is what the optimizer can prove.
  const ir::Expr* isModest = build.binary(
      Op::And, build.binary(Op::LessEqual, build.constant(index->isSigned ? -kModest : 0, index), low),
      build.binary(Op::Less, high, build.constant(kModest, index)));
  return build.binary(Op::Or, isModest, build.binary(Op::Or, build.binary(Op::Less, high, low), isNarrow));
}

void requireCountable(Context& context, const ir::Expr* isCountable) {
  context.build().check(isCountable, tree::kUncountable);
}

const ir::Expr* rangeSize(Context& context, const ir::Expr* range) {
  tree::Builder& build = context.build();
  if (range->type->isStrided) return widen(context, callMethod(context, Value::data(range), "_count").expr);
  if (isCountable(context, range)->isConstant(0)) return build.constant(INT64_MAX);
  const Type* index = range->type->index->is(TypeKind::Int) ? range->type->index : context.types.integer();
  const ir::Expr* low = build.convert(build.field(range, ir::kRangeLow), index);
  const ir::Expr* high = build.convert(build.field(range, ir::kRangeHigh), index);
  const ir::Expr* size =
      build.add(build.subtract(widen(context, high), widen(context, low)), build.constant(1));
  // Counting up from a constant that is not negative cannot wrap around.
  if (low->isConstant() && low->integer >= 0 && low->integer <= 1 && index->isSigned)
    return build.binary(Op::Maximum, size, build.constant(0));
  return build.conditional(build.binary(Op::LessEqual, low, high), size, build.constant(0));
}

const ir::Expr* haveSameIndices(Context& context, const ir::Expr* left, const ir::Expr* right) {
  tree::Builder& build = context.build();
  const auto strideOf = [&](const ir::Expr* range) {
    return range->type->isStrided ? build.field(range, ir::kRangeStride) : build.constant(1);
  };
  const ir::Expr* same = build.boolean(true);
  for (unsigned i = 0; i < left->type->rank; ++i) {
    const ir::Expr* a = rangeOf(context, left, i);
    const ir::Expr* b = rangeOf(context, right, i);
    const ir::Expr* size = build.snapshot(rangeSize(context, a));
    const auto require = [&](int64_t fromSize, const ir::Expr* one, const ir::Expr* other) {
      same = build.binary(Op::And, same,
                          build.binary(Op::Or, build.binary(Op::Less, size, build.constant(fromSize)),
                                       build.binary(Op::Equal, one, other)));
    };
    same = build.binary(Op::And, same, build.binary(Op::Equal, size, rangeSize(context, b)));
    require(1, firstIndex(context, a), firstIndex(context, b));
    if (a->type->isStrided || b->type->isStrided) require(2, strideOf(a), strideOf(b));
  }
  return same;
}

const ir::Expr* countedDomain(Context& context, const ir::Expr* count) {
  tree::Builder& build = context.build();
  return makeDomain(context, {Value::data(upTo(context, context.types.range(context.types.integer()),
                                               build.constant(0), count))})
      .expr;
}

}  // namespace toyc::sema

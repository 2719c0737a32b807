// Arrays of elements whose number is known only once they have been computed.

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

/// The same elements, in a form that may be read twice.
Sequence rereadable(Context& context, const Sequence& sequence) {
  bool calls = false;
  probe(context, [&] {
    const tree::Block code =
        context.build().collect([&] { forEachInOrder(context, sequence, [](const Value&) {}); });
    tree::forEach<tree::Call>(code, [&](const tree::Call& call) { calls |= !call.target->isPure; });
  });
  return calls ? iterate(context, asData(context, sequenceValue(sequence))) : sequence;
}

/// One loop makes the tests and counts those that pass. A scan then finds each value's place, and computes
/// it.
const ir::Expr* compact(Context& context, const Sequence& sequence, const Type* type, Name name) {
  tree::Builder& build = context.build();
  const Type* integer = context.types.integer();
  const Sequence candidates = rereadable(context, *sequence.candidates);
  const Sequence places{.counts = candidates.counts,
                        .at = [&](const Exprs& at) { return Value::data(build.tuple(at)); }};
  const ir::Expr* passes =
      allocateArray(context, context.types.array(context.types.boolean(), type->domain, ir::Storage::Owned),
                    countedDomain(context, build.snapshot(product(context, candidates.counts))), {});
  const auto passesAt = [&](const Value& at) {
    return build.element(passes, {orderOf(context, at.expr->operands, candidates.counts)});
  };

  ir::Reduction count = makeReduction(context, "+", integer);
  count.target = build.local(integer, build.constant(0));
  forEachInParallel(
      context, places, {{.origin = ir::LoopOrigin::Expression, .reductions = {count}}}, [&](const Value& at) {
        sequence.filter(candidates.at(at.expr->operands), FilterPart::Test, [&](const Value& test) {
          const ir::Expr* outcome = build.snapshot(test.expr);
          build.assign(passesAt(at), outcome);
          build.assign(build.use(count.variable),
                       build.add(build.use(count.variable), build.convert(outcome, integer)));
        });
      });

  const ir::Expr* array =
      allocateArray(context, type, countedDomain(context, build.snapshot(count.target)), name);
  const ir::Reduction rank = makeReduction(context, "+", integer);
  const auto store = [&](const Value& element) {
    initializePart(context,
                   build.element(array, {build.subtract(build.use(rank.variable), build.constant(1))}),
                   initialValue(context, element, Value::of(type->element)));
  };
  forEachInParallel(
      context, places, {{.origin = ir::LoopOrigin::Expression, .scan = rank, .fillsNewArray = true}},
      [&](const Value& at) { build.assign(build.use(rank.variable), build.convert(passesAt(at), integer)); },
      [&](const Value& at) {
        emitIf(context, passesAt(at),
               [&] { sequence.filter(candidates.at(at.expr->operands), FilterPart::Value, store); });
      });
  freeBuffer(context, passes);
  return array;
}

}  // namespace

const ir::Expr* collect(Context& context, const Sequence& sequence, const Type* type, Name name) {
  if (sequence.candidates && isPlain(context, type->element) && context.frame->handler.slot == nullptr)
    return compact(context, sequence, type, name);
  tree::Builder& build = context.build();
  const Value collector = makeCollector(context, type->element);
  forEachInOrder(context, sequence,
                 [&](const Value& element) { callMethod(context, collector, "_add", {{{}, element}}); });
  const Sequence items = collectedElements(context, collector);
  const ir::Expr* array = allocateArray(context, type, countedDomain(context, items.counts[0]), name);
  build.repeat(items.counts[0], [&](const ir::Expr* position) {
    initializePart(context, build.element(array, {position}), items.at({position}).expr);
  });
  build.assign(memberOf(context, collector, "_count", {}).expr, build.constant(0));
  return array;
}

Value makeCollector(Context& context, const Type* element) {
  Value collector = construct(context, typeNamedBy(context, coreAggregate(context, "_Collector")),
                              {{{}, Value::of(element)}})
                        .shared();
  collector.isMutable = true;
  return collector;
}

Sequence collectedElements(Context& context, const Value& collector) {
  tree::Builder& build = context.build();
  const ir::Expr* data = build.snapshot(memberOf(context, collector, "_data", {}).expr);
  return {.counts = {build.snapshot(memberOf(context, collector, "_count", {}).expr)},
          .at = [&build, data](const Exprs& at) {
            return Value::data(build.dereference(build.make(Op::PointerAdd, data->type, {data, at[0]})));
          }};
}

}  // namespace toyc::sema

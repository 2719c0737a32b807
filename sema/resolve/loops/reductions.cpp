// `reduce` and `scan`. The library defines each operator's identity and how it combines.

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

Value operatorName(Context& context, Name op) {
  static const std::set<Name> kOperators = {"+", "*",   "&&",  "||",     "&",      "|",
                                            "^", "min", "max", "minmax", "minloc", "maxloc"};
  if (!kOperators.contains(op)) {
    fail(context, code::kUnsupportedUse, {}, concat("the reduction '", op, "' is not supported"),
         "the operators are + * && || & | ^ min max minmax minloc maxloc, and subclasses of 'ReduceScanOp'");
  }
  return Value::param(context.build().string(std::string(op)));
}

/// Sums and products of numbers are written out, so that `+ reduce (A * B)` multiplies and adds in one step.
bool isDirect(Name op, const Value& value) {
  return (op == "+" || op == "*") && value.is(ValueKind::Data) && value.type->isNumber();
}

Value inputOf(Context& context, Name op, const Value& element) {
  return isDirect(op, element) || element.is(TypeKind::Array) || element.is(ValueKind::Sequence)
             ? element
             : callCore(context, "_reduceInput", {operatorName(context, op), element});
}

Value identityOf(Context& context, Name op, const Type* type) {
  if (isDirect(op, standIn(context, type)))
    return Value::data(context.build().constant(op == "+" ? 0 : 1, type));
  return convert(context, callCore(context, "_identity", {operatorName(context, op), Value::of(type)}), type);
}

Sequence inputsOf(Context& context, Name op, const Value& operand) {
  return mapped(iterate(context, operand),
                [&context, op](const Value& element) { return inputOf(context, op, element); });
}

const Type* accumulatorType(Context& context, Sequence& inputs) {
  const Type* type = elementTypeOf(context, inputs);
  if (type->is(TypeKind::Array))
    fail(context, code::kUnsupportedUse, {}, "scanning a sequence of arrays is not supported",
         "use a 'for' loop");
  return type;
}

Value startAccumulator(Context& context, Name op, const Type* type) {
  Value result =
      temporary(context, context.build().local(type, takeValue(context, identityOf(context, op, type))));
  result.isMutable = true;
  return result;
}

void reduceInTasks(Context& context, Name op, const Sequence& inputs, const Value& result) {
  const ir::Expr* lock = makeLock(context);
  const auto declare = [&] {
    const Value own = startAccumulator(context, op, result.type).shared();
    addCleanup(context, [=, &context] {
      whileLocked(context, lock, [&] { accumulate(context, op, result, own, true); });
    });
    Scope* scope = makeScope(context, context.frame->scope);
    define(context, scope, "reduce", {}, own);
    return scope;
  };
  forEachInTasks(context, inputs, declare, [&](const Value& input) {
    accumulate(context, op, context.frame->scope->symbols.at("reduce")->value, input, true);
  });
}

/// One object of the class takes the elements in order.
Value reduceByClass(Context& context, const Value& type, const Value& operand, bool isScan) {
  Sequence elements = iterate(context, operand);
  const Value object = makeReducer(context, type, Value::of(elementTypeOf(context, elements)));
  const auto add = [&context, object](const Value& element) {
    callMethod(context, object, "accumulate", {{{}, element}});
  };
  if (!isScan) {
    forEachInOrder(context, elements, add);
    return callMethod(context, object, "generate");
  }
  Sequence prefixes = mapped(elements, [&context, object, add](const Value& element) {
    add(element);
    return callMethod(context, object, "generate");
  });
  prefixes.isSerial = true;
  prefixes.tagged = nullptr;
  prefixes.candidates = nullptr;
  return asData(context, sequenceValue(std::move(prefixes)));
}

}  // namespace

ir::Reduction makeReduction(Context& context, Name op, const Type* type, Name name) {
  ir::Function* combine = helper(context, concat("combine ", op), type, type, [&] {
    const Value left = Value::data(addParameter(context, type, false));
    const Value right = Value::data(addParameter(context, type, false));
    returnValue(context, isDirect(op, left)
                             ? binary(context, op, left, right)
                             : callCore(context, "_combine", {operatorName(context, op), left, right}));
  });
  return {context.program.makeVariable(std::string(name), type, context.span()),
          context.build().snapshot(identityOf(context, op, type).expr), combine};
}

void accumulate(Context& context, Name op, const Value& accumulator, const Value& value, bool isPartial) {
  const Value input = convert(context, isPartial ? value : inputOf(context, op, value), accumulator.type);
  const Value current = accumulator.shared();
  assign(context, current,
         isDirect(op, input) ? binary(context, op, current, input)
                             : callCore(context, "_combine", {operatorName(context, op), current, input}));
}

const ir::Function* combinerOf(Context& context, Name op, const Type* type) {
  const Value operand = standIn(context, type);
  return isDirect(op, operand)
             ? nullptr
             : coreFunction(context, "_combine", {operatorName(context, op), operand, operand});
}

Value reductionClass(Context& context, Name op) {
  const Symbol* symbol = findSymbol(context, context.frame->scope, op);
  if (symbol == nullptr || !symbol->procs.empty()) return {};
  const Value named = lookUp(context, op, context.span());
  if (named.is(TypeKind::Class) && !isProc(named.type))
    return Value::of(compositeOf(context, named.type)->type);
  return isClassPattern(named) ? named : Value();
}

Value makeReducer(Context& context, const Value& type, const Value& element) {
  return construct(context, type, type.is(ValueKind::Type) ? Arguments() : Arguments{{"eltType", element}},
                   "owned")
      .shared();
}

Value reduce(Context& context, Name op, const Value& operand) {
  Sequence inputs = inputsOf(context, op, operand);
  if (elementTypeOf(context, inputs)->is(TypeKind::Array))
    return callCore(context, "_reduceArrays",
                    {operatorName(context, op), asData(context, sequenceValue(inputs))});
  const Type* type = accumulatorType(context, inputs);
  Value result = startAccumulator(context, op, type);
  const bool isTuple = operand.is(TypeKind::Tuple) || operand.is(ValueKind::Pack);
  const bool isSmall = operand.is(TypeKind::Array) && context.staysSerial(operand.type);
  // A statement that demands a kernel is told why it cannot have one.
  const bool staysInOrder = inputs.isSerial && !inputs.candidates && context.frame->attributes == nullptr;
  if (const std::optional<Sequence> version = parallelVersion(context, inputs)) {
    reduceInTasks(context, op, *version, result);
  } else if (staysInOrder || isTuple || isSmall || !isPlain(context, type)) {
    forEachInOrder(context, inputs,
                   [&](const Value& input) { accumulate(context, op, result, input, true); });
  } else {
    ir::Reduction reduction = makeReduction(context, op, type);
    reduction.target = result.expr;
    const Value own = Value::data(context.build().use(reduction.variable), true);
    forEachInParallel(context, inputs, {{.origin = ir::LoopOrigin::Reduce, .reductions = {reduction}}},
                      [&](const Value& input) { accumulate(context, op, own, input, true); });
  }
  // The result is a copy of the operator's state.
  if (hasOwnCopier(context, type, "init=")) return temporary(context, takeValue(context, result.shared()));
  result.isMutable = false;
  return result;
}

Value analyzeReduction(Context& context, const ast::Reduce& expr) {
  Value operand = analyzeRead(context, *expr.operand);
  if (const Value type = reductionClass(context, expr.op); type.isType())
    return reduceByClass(context, type, operand, expr.isScan);
  if (!expr.isScan) return reduce(context, expr.op, operand);
  if (operand.is(ValueKind::Sequence) && operand.sequence->isSerial) operand = asData(context, operand);
  Sequence sequence = inputsOf(context, expr.op, operand);
  sequence.irregular = nullptr;
  if (!sequence.hasPositions()) sequence = iterate(context, asData(context, sequenceValue(sequence)));
  accumulatorType(context, sequence);
  sequence.scan = expr.op;
  return sequenceValue(std::move(sequence));
}

void emitScan(Context& context, const Sequence& sequence, bool isNew,
              llvm::function_ref<void(const Exprs& positions, const Value& prefix)> store) {
  tree::Builder& build = context.build();
  const Type* type = sequence.elementType;
  if (!isPlain(context, type)) {
    const Value prefix = startAccumulator(context, sequence.scan, type).shared();
    const Sequence steps{.counts = sequence.counts, .at = [&](const Exprs& positions) {
                           accumulate(context, sequence.scan, prefix, sequence.at(positions), true);
                           store(positions, prefix);
                           return Value();
                         }};
    return forEachInOrder(context, steps, [](const Value&) {});
  }
  const ir::Reduction scan = makeReduction(context, sequence.scan, type);
  const Value prefix = Value::data(build.use(scan.variable));
  forEachInParallel(
      context, sequence, {{.origin = ir::LoopOrigin::Scan, .scan = scan, .fillsNewArray = isNew}},
      [&](const Value& input) { build.assign(prefix.expr, convert(context, input, type).expr); },
      [&](const Value& positions) { store(positions.expr->operands, prefix); });
}

}  // namespace toyc::sema

// Loop expressions, with and without a filter, and the array types that look like them.

#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

using ast::LoopKind;

/// What a bracketed or `forall` expression computes for one index.
Value elementOf(Context& context, const ast::LoopExpr& expr, Scope* enclosing, const Value& index,
                llvm::function_ref<Value()> body) {
  const SaveAndRestore outside(context.frame->scope, enclosing);
  const bool isSerial = expr.header.kind == LoopKind::For;
  context.frame->scope = isSerial ? makeScope(context, enclosing)
                                  : parallelScope(context, expr.header.span, expr.header.intents);
  declareTaskVariables(context, expr.header.intents, nullptr);
  context.frame->scope = makeScope(context, context.frame->scope);
  context.frame->scope->repeats = true;
  bindNames(context, context.frame->scope, expr.header.index, index);
  return body();
}

Value valueOf(Context& context, const ast::LoopExpr& expr, const ast::Expr& body) {
  const Value value = analyzeRead(context, body);
  return expr.header.kind == LoopKind::For ? yieldedCopy(context, expr.span, value) : value;
}

Sequence filtered(Context& context, const ast::LoopExpr& expr, const Sequence& source, Scope* scope) {
  Sequence result{.isSerial = true};
  result.filter = [&context, &expr, scope](const Value& index, FilterPart part, Consumer inItsScope) {
    const auto consume = [&, own = context.frame->scope](const Value& value) {
      const SaveAndRestore outside(context.frame->scope, own);
      inItsScope(value);
    };
    const auto& choice = *expr.body->as<ast::Conditional>();
    const auto give = [&] { consume(valueOf(context, expr, *choice.then)); };
    const auto test = [&] { return asCondition(context, analyzeRead(context, *choice.condition)); };
    elementOf(context, expr, scope, index, [&] {
      if (part == FilterPart::Test) consume(test());
      if (part == FilterPart::Value) give();
      if (part == FilterPart::Whole) emitIf(context, test().expr, give);
      return Value();
    });
  };
  result.generate = [&context, source, filter = result.filter](Consumer consume) {
    forEachInOrder(context, source, [&](const Value& index) { filter(index, FilterPart::Whole, consume); });
  };
  if (source.hasPositions() && !source.isSerial && !source.isUnbounded && expr.header.kind != LoopKind::For &&
      expr.header.intents.empty())
    result.candidates = std::make_shared<Sequence>(source);
  return result;
}

/// `[D] T` and `[D] x` look alike.
std::optional<Value> asArrayType(Context& context, const ast::LoopExpr& expr, const Value& iterand) {
  if (expr.header.kind != LoopKind::Bracket || expr.header.hasIndex) return std::nullopt;
  Value element;
  if (expr.body != nullptr) probe(context, [&] { element = analyze(context, *expr.body); });
  if (expr.body != nullptr && !element.isType()) return std::nullopt;
  if (!element.items.empty()) element = analyze(context, *expr.body);
  return arrayType(context,
                   iterand.is(ValueKind::None) || iterand.isType() ? iterand : makeDomain(context, {iterand}),
                   element);
}

/// As in Chapel, `[a, b][i]` parses as a loop over the domain `{a, b}`.
void rejectIndexedLiteral(Context& context, const ast::LoopExpr& expr) {
  const ast::LoopHeader& header = expr.header;
  const auto* listed = header.iterand != nullptr ? header.iterand->as<ast::DomainLiteral>() : nullptr;
  if (header.kind != LoopKind::Bracket || header.hasIndex || listed == nullptr || listed->ranges.empty() ||
      expr.body == nullptr || !context.sources.text(expr.body->span).starts_with('['))
    return;
  Value first;
  probe(context, [&] { first = analyze(context, *listed->ranges[0]); });
  if (first.is(ValueKind::Data) && !isPromotable(first)) {
    fail(context, code::kNotIterable, header.span,
         "brackets before an expression begin a loop, but these hold no ranges",
         "to index an array literal, put it in parentheses: '([a, b])[i]'");
  }
}

}  // namespace

Value analyzeLoopExpression(Context& context, const ast::LoopExpr& expr) {
  const ast::LoopHeader& header = expr.header;
  rejectIndexedLiteral(context, expr);
  const Value iterand = header.iterand != nullptr ? analyzeIterand(context, *header.iterand) : Value();
  if (const std::optional<Value> type = asArrayType(context, expr, iterand)) return *type;
  if (expr.body == nullptr || header.kind == LoopKind::ForParam || header.kind == LoopKind::Coforall)
    fail(context, code::kMisplaced, header.span, "this kind of loop cannot be an expression");
  const Sequence source = iterate(context, iterand);
  Scope* scope = header.kind == LoopKind::For
                     ? context.frame->scope
                     : captureScope(context, header.span, header.intents, expr.body->span);
  if (const auto* filter = expr.body->as<ast::Conditional>();
      filter != nullptr && filter->otherwise == nullptr)
    return sequenceValue(filtered(context, expr, source, scope));
  Sequence result = mapped(source, [&context, &expr, scope](const Value& index) {
    return elementOf(context, expr, scope, index, [&] { return valueOf(context, expr, *expr.body); });
  });
  result.isSerial |= header.kind == LoopKind::For;
  if (header.kind == LoopKind::For) result.candidates = nullptr;
  if (header.kind == LoopKind::For || header.kind == LoopKind::Foreach) result.tagged = nullptr;
  result.origin = ir::LoopOrigin::Expression;
  return sequenceValue(std::move(result));
}

}  // namespace toyc::sema

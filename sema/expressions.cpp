#include "sema/expressions.h"

#include "ir/walk.h"
#include "sema/arrays.h"
#include "sema/calls.h"
#include "sema/closures.h"
#include "sema/construction.h"
#include "sema/conversions.h"
#include "sema/names.h"
#include "sema/objects.h"
#include "sema/ownership.h"
#include "sema/sequences.h"
#include "sema/types.h"

namespace toyc::sema {
namespace {

using ast::ExprKind;

Values analyzeList(Context& context, const std::vector<const ast::Expr*>& exprs) {
  std::vector<ast::Argument> unnamed;
  for (const ast::Expr* expr : exprs) unnamed.push_back({{}, expr});
  Values values;
  for (Argument& argument : analyzeArguments(context, unnamed)) values.push_back(std::move(argument.value));
  return values;
}

/// Expressions are evaluated where they are used. This pins `value`, which was complete when the block had
/// `position` statements, if a user's proc has been called since.
void keepOrder(Context& context, Value& value, size_t position) {
  ir::Block& block = *context.build().block;
  if (!value.is(ValueKind::Data) || value.type->isAggregate() || !isPlain(context, value.type) ||
      value.expr->op == Op::Variable)
    return;
  bool callsUser = false;
  ir::forEachStmt({block.begin() + static_cast<ptrdiff_t>(position), block.end()}, [&](ir::Stmt& stmt) {
    callsUser |= stmt.function != nullptr && !stmt.function->isLibrary;
  });
  if (!callsUser) return;
  const ir::Block pinned =
      context.build().collect([&] { value.expr = context.build().snapshot(value.expr); });
  block.insert(block.begin() + static_cast<ptrdiff_t>(position), pinned.begin(), pinned.end());
}

/// One branch of a conditional expression, whose temporaries have not been released yet.
struct Arm {
  Value value;
  ir::Block code;
  std::vector<Cleanup> cleanups;
};

Arm analyzeArm(Context& context, llvm::function_ref<Value()> make) {
  Arm arm;
  auto& cleanups = context.frame->cleanups;
  const size_t before = cleanups.size();
  const SaveAndRestore reachable(context.frame->hasLeft);
  arm.code = context.build().collect([&] {
    arm.value = make();
    if (!context.frame->hasLeft) arm.value = asData(context, arm.value);
  });
  arm.cleanups.assign(cleanups.begin() + static_cast<ptrdiff_t>(before), cleanups.end());
  cleanups.resize(before);
  return arm;
}

Value choose(Context& context, const ir::Expr* condition, const Arm& then, const Arm& otherwise,
             bool wantsPlace) {
  ir::Builder& build = context.build();
  const Value& a = then.value.is(ValueKind::Data) ? then.value : otherwise.value;
  const Value& b = otherwise.value.is(ValueKind::Data) ? otherwise.value : a;
  if (!a.is(ValueKind::Data)) return a;
  const Type* type = commonType(context, a, b);
  if (type == nullptr)
    fail(context, code::kTypeMismatch, {},
         concat("one branch gives '", a.type, "' and the other '", b.type, "'"));
  const auto isLasting = [&](const Arm& arm) {
    return arm.value.type == type && arm.value.expr->isPlace() && arm.cleanups.empty() &&
           (arm.code.empty() || arm.value.owner != nullptr);
  };
  const bool byAddress = (wantsPlace || !isPlain(context, type) || type->is(TypeKind::Array)) &&
                         isLasting(then) && isLasting(otherwise);
  if (type->is(TypeKind::Array) && !byAddress && isPlain(context, type)) type = storedType(context, a);
  const auto isFresh = [](const Value& value) { return value.isTemporary || value.is(TypeKind::Nil); };
  if (type->is(TypeKind::Class) && type->management == ir::Management::Owned && !byAddress && !isFresh(a) &&
      !isFresh(b))
    type = borrowed(context, type);
  Exprs values;
  std::vector<ir::Block> blocks;
  const ir::Expr* result = build.use(
      context.program.makeVariable({}, byAddress ? context.types.pointer(type, true) : type, build.span));
  for (const Arm* arm : {&then, &otherwise}) {
    blocks.push_back(nested(context, [&] {
      build.append(arm->code);
      context.frame->hasLeft = !arm->value.is(ValueKind::Data);
      if (context.frame->hasLeft) return;
      context.frame->cleanups.insert(context.frame->cleanups.end(), arm->cleanups.begin(),
                                     arm->cleanups.end());
      values.push_back(byAddress ? build.addressOf(arm->value.expr)
                                 : initialValue(context, arm->value, Value::of(type)));
      build.assign(result, values.back());
    }));
  }
  if (values.size() == 2 && blocks[0].size() == 1 && blocks[1].size() == 1) {
    result = build.conditional(condition, values[0], values[1]);
  } else {
    build.declare(result->variable);
    build.append(ir::StmtKind::If, {condition})->blocks = std::move(blocks);
  }
  Value chosen = byAddress
                     ? Value::data(build.dereference(build.snapshot(result)), a.isMutable && b.isMutable)
                     : temporary(context, result);
  chosen.lender = shorterLived(a.lender, b.lender);
  chosen.locale = a.locale == b.locale ? a.locale : ir::LocaleKind::Unknown;
  return chosen;
}

Value analyzeConditional(Context& context, const ast::Conditional& expr, bool wantsPlace) {
  if (expr.otherwise == nullptr)
    fail(context, code::kMisplaced, expr.span,
         "an 'if' expression needs an 'else', except as the body of a loop expression");
  const auto branch = [&](const ast::Expr* chosen) {
    return wantsPlace ? analyzePlace(context, *chosen) : analyze(context, *chosen);
  };
  const Value condition = asCondition(context, analyzeRead(context, *expr.condition));
  if (condition.isParam) return branch(condition.expr->integer != 0 ? expr.then : expr.otherwise);
  const Arm then = analyzeArm(context, [&] { return branch(expr.then); });
  const Arm otherwise = analyzeArm(context, [&] { return branch(expr.otherwise); });
  return choose(context, condition.expr, then, otherwise, wantsPlace);
}

Value analyzeLogical(Context& context, const ast::Binary& expr) {
  const bool isAnd = expr.op == "&&";
  const Value first = analyzeRead(context, *expr.left);
  if (isPromotable(first)) return binary(context, expr.op, first, analyzeRead(context, *expr.right));
  const Value left = asCondition(context, first);
  if (left.isParam) {
    if ((left.expr->integer != 0) != isAnd) return left;
    const Value right = analyzeRead(context, *expr.right);
    return isPromotable(right) ? binary(context, expr.op, left, right) : asCondition(context, right);
  }
  const Arm right =
      analyzeArm(context, [&] { return asCondition(context, analyzeRead(context, *expr.right)); });
  const Arm settled = {Value::data(context.build().boolean(!isAnd))};
  return choose(context, left.expr, isAnd ? right : settled, isAnd ? settled : right, false);
}

Value analyzeBinary(Context& context, const ast::Binary& expr) {
  if (expr.op == "&&" || expr.op == "||") return analyzeLogical(context, expr);
  Value left = analyzeRead(context, *expr.left);
  const size_t position = context.build().block->size();
  const Value right = analyzeRead(context, *expr.right);
  keepOrder(context, left, position);
  return expr.op == ":" ? cast(context, left, right) : binary(context, expr.op, left, right);
}

Value analyzeRange(Context& context, const ast::Range& expr) {
  const auto bound = [&](const ast::Expr* side) {
    return side != nullptr ? asData(context, analyzeRead(context, *side)) : Value();
  };
  const Value low = bound(expr.low);
  return makeRange(context, low, bound(expr.high), expr.excludesHigh);
}

Value analyzeNew(Context& context, const ast::New& expr) {
  const Value type = analyzeType(context, *expr.type);
  const Value object = construct(context, type, analyzeArguments(context, expr.arguments), expr.management);
  return expr.nilable ? convertTo(context, object, makeNilable(context, Value::of(object.type))) : object;
}

Value analyzeIdentifier(Context& context, const ast::Identifier& expr) {
  if (expr.name == "noinit") return {.kind = ValueKind::NoInit};
  if (expr.name == "super") return superOf(context);
  const Value value = lookUp(context, expr.name, expr.span);
  Value result = value.is(ValueKind::Procs) ? callIfBare(context, value) : value;
  if (expr.name == "Locales") result.locale = ir::LocaleKind::Host;
  return result;
}

Value analyzeTry(Context& context, const ast::TryExpr& expr) {
  const SaveAndRestore handler(context.frame->handler, expr.halts ? Handler() : context.frame->handler);
  return analyze(context, *expr.operand);
}

Value analyzeByKind(Context& context, const ast::Expr& expr) {
  ir::Builder& build = context.build();
  switch (expr.kind) {
    case ExprKind::Identifier:
      return analyzeIdentifier(context, expr.cast<ast::Identifier>());
    case ExprKind::Integer: {
      const auto value = static_cast<int64_t>(expr.cast<ast::Integer>().value);
      return Value::param(build.constant(value, context.types.integer(64, value >= 0)));
    }
    case ExprKind::Real:
      return Value::param(build.real(expr.cast<ast::Real>().value, context.types.real()));
    case ExprKind::Imaginary:
      return callCore(context, "_imaginary",
                      {Value::param(build.real(expr.cast<ast::Imaginary>().value, context.types.real()))});
    case ExprKind::Bool:
      return Value::param(build.boolean(expr.cast<ast::Bool>().value));
    case ExprKind::String:
      return Value::param(build.string(expr.cast<ast::String>().value));
    case ExprKind::Nil:
      return Value::data(build.zero(context.types.nil()));
    case ExprKind::Query:
      return patternValue(context, {.query = expr.cast<ast::Query>().name});
    case ExprKind::Unary:
      return unary(context, expr.cast<ast::Unary>().op,
                   analyzeRead(context, *expr.cast<ast::Unary>().operand));
    case ExprKind::Binary:
      return analyzeBinary(context, expr.cast<ast::Binary>());
    case ExprKind::Range:
      return analyzeRange(context, expr.cast<ast::Range>());
    case ExprKind::Call:
      return analyzeCall(context, expr.cast<ast::Call>());
    case ExprKind::Member: {
      const auto& member = expr.cast<ast::Member>();
      const Value value = memberOf(context, analyze(context, *member.object), member.name, member.nameSpan);
      return value.is(ValueKind::Procs) ? callIfBare(context, value) : value;
    }
    case ExprKind::Tuple:
      return makeTuple(context, analyzeList(context, expr.cast<ast::Tuple>().elements));
    case ExprKind::Expand:
      return makeTuple(context, analyzeList(context, {&expr}));
    case ExprKind::ArrayLiteral:
      return arrayLiteral(context, analyzeList(context, expr.cast<ast::ArrayLiteral>().elements));
    case ExprKind::DomainLiteral:
      return makeDomain(context, analyzeList(context, expr.cast<ast::DomainLiteral>().ranges));
    case ExprKind::Zip:
      return sequenceValue(zip(context, analyzeList(context, expr.cast<ast::Zip>().operands)));
    case ExprKind::New:
      return analyzeNew(context, expr.cast<ast::New>());
    case ExprKind::Decorated:
      return decorate(context, expr.cast<ast::Decorated>().keyword,
                      analyzeType(context, *expr.cast<ast::Decorated>().type));
    case ExprKind::Conditional:
      return analyzeConditional(context, expr.cast<ast::Conditional>(), false);
    case ExprKind::Loop:
      return analyzeLoopExpression(context, expr.cast<ast::LoopExpr>());
    case ExprKind::Reduce:
      return analyzeReduction(context, expr.cast<ast::Reduce>());
    case ExprKind::Proc:
      return analyzeProcExpression(context, *expr.cast<ast::ProcExpr>().proc);
    case ExprKind::Try:
      return analyzeTry(context, expr.cast<ast::TryExpr>());
  }
  return {};
}

}  // namespace

Value analyze(Context& context, const ast::Expr& expr) {
  const SaveAndRestore at(context.build().span, expr.span);
  requireStack(context);
  Value value = analyzeByKind(context, expr);
  value.span = expr.span;
  return value;
}

Value analyzePlace(Context& context, const ast::Expr& expr) {
  const auto* conditional = expr.as<ast::Conditional>();
  return conditional != nullptr ? analyzeConditional(context, *conditional, true) : analyze(context, expr);
}

Value analyzeRead(Context& context, const ast::Expr& expr) {
  const SaveAndRestore read(context.frame->read, expr.span);
  return analyze(context, expr);
}

Arguments analyzeArguments(Context& context, const std::vector<ast::Argument>& arguments, bool areOnlyRead) {
  Arguments result;
  std::vector<size_t> positions;
  for (const ast::Argument& argument : arguments) {
    if (const auto* expansion = argument.value->as<ast::Expand>()) {
      for (Value& element : elementsOf(context, analyze(context, *expansion->tuple)))
        result.push_back({{}, std::move(element)});
    } else {
      result.push_back({argument.name, areOnlyRead ? analyzeRead(context, *argument.value)
                                                   : analyze(context, *argument.value)});
    }
    positions.resize(result.size(), context.build().block->size());
  }
  for (size_t i = result.size(); i-- > 0;) {
    Value& value = result[i].value;
    if (value.is(ValueKind::Data) && !value.expr->isPlace() && !ir::isLiteral(value.expr))
      keepOrder(context, value, positions[i]);
  }
  return result;
}

}  // namespace toyc::sema

#include "sema/resolve/interface/expressions.h"

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

using ast::ExprKind;

Values analyzeList(Context& context, const std::vector<const ast::Expr*>& exprs,
                   TupleUse use = TupleUse::Reads,
                   Value (*analyzeElement)(Context&, const ast::Expr&) = analyzeRead) {
  std::vector<ast::Argument> unnamed;
  for (const ast::Expr* expr : exprs) unnamed.push_back({{}, expr});
  Values values;
  const auto analyzeOne = [&](size_t i) {
    if (const auto* tuple = exprs[i]->as<ast::Tuple>()) return analyzeTuple(context, *tuple, use);
    return analyzeElement(context, *exprs[i]);
  };
  for (Argument& argument : analyzeArguments(context, unnamed, analyzeOne))
    values.push_back(std::move(argument.value));
  return values;
}

/// Expressions are evaluated where they are used. This pins `value`, which was complete when the block had
/// `position` statements, if a user's proc has been called since.
void keepOrder(Context& context, Value& value, size_t position) {
  tree::Block& block = *context.build().block;
  if (!value.is(ValueKind::Data) || value.type->isAggregate() || !isPlain(context, value.type) ||
      value.expr->op == Op::Variable)
    return;
  bool callsUser = false;
  tree::forEach<tree::Call>({block.begin() + static_cast<ptrdiff_t>(position), block.end()},
                            [&](const tree::Call& call) { callsUser |= !call.target->isLibrary; });
  if (!callsUser) return;
  const tree::Block pinned =
      context.build().collect([&] { value.expr = context.build().snapshot(value.expr); });
  block.insert(block.begin() + static_cast<ptrdiff_t>(position), pinned.begin(), pinned.end());
}

/// One branch of a conditional expression, whose temporaries have not been released yet.
struct Arm {
  Value value;
  tree::Block code;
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

bool doesNothing(const tree::Block& block) {
  return std::ranges::all_of(block, [](const tree::Node* node) { return node->kind == tree::Kind::Mention; });
}

Value choose(Context& context, const ir::Expr* condition, const Arm& then, const Arm& otherwise,
             bool wantsPlace) {
  tree::Builder& build = context.build();
  const Value& a = then.value.is(ValueKind::Data) ? then.value : otherwise.value;
  const Value& b = otherwise.value.is(ValueKind::Data) ? otherwise.value : a;
  if (!a.is(ValueKind::Data)) return a;
  const Type* type = commonType(context, a, b);
  if (type == nullptr)
    fail(context, code::kTypeMismatch, {},
         concat("one branch gives '", a.type, "' and the other '", b.type, "'"));
  const auto isLoan = [](const Cleanup& each) { return each.node != nullptr && each.node->isFree; };
  const auto isLasting = [&](const Arm& arm) {
    return arm.value.type == type && arm.value.expr->isPlace() && std::ranges::all_of(arm.cleanups, isLoan) &&
           (doesNothing(arm.code) || arm.value.owner != nullptr ||
            (wantsPlace && arm.value.expr->op == Op::Dereference));
  };
  const bool byAddress = (wantsPlace || !isPlain(context, type) || type->is(TypeKind::Array)) &&
                         isLasting(then) && isLasting(otherwise);
  if (type->is(TypeKind::Array) && !byAddress && isPlain(context, type)) type = storedType(context, a);
  const auto isFresh = [](const Value& value) { return value.isTemporary || value.is(TypeKind::Nil); };
  if (type->is(TypeKind::Class) && type->management == ir::Management::Owned && !byAddress && !isFresh(a) &&
      !isFresh(b))
    type = borrowed(context, type);
  Exprs values;
  std::vector<tree::Block> blocks;
  const ir::Expr* result = build.use(
      context.program.makeVariable({}, byAddress ? context.types.pointer(type, true) : type, build.span));
  for (const Arm* arm : {&then, &otherwise}) {
    blocks.push_back(nested(context, [&] {
      build.splice(arm->code);
      context.frame->hasLeft = !arm->value.is(ValueKind::Data);
      if (context.frame->hasLeft) return;
      context.frame->cleanups.insert(context.frame->cleanups.end(), arm->cleanups.begin(),
                                     arm->cleanups.end());
      values.push_back(byAddress ? build.addressOf(arm->value.expr)
                                 : initialValue(context, arm->value, Value::of(type)));
      build.assign(result, values.back());
    }));
  }
  const auto onlyAssigns = [](const tree::Block& block) {
    return block.back()->kind == tree::Kind::Assign && doesNothing({block.begin(), block.end() - 1});
  };
  if (values.size() == 2 && std::ranges::all_of(blocks, onlyAssigns)) {
    build.splice(then.code);
    build.splice(otherwise.code);
    result = build.conditional(condition, values[0], values[1]);
  } else {
    build.declare(result->variable);
    build.append(tree::If{condition, std::move(blocks[0]), std::move(blocks[1])});
  }
  Value chosen = byAddress
                     ? Value::data(build.dereference(build.snapshot(result)), a.isMutable && b.isMutable)
                     : temporary(context, result);
  if (byAddress) chosen = asPartOf(context, asPartOf(context, chosen, a), b);
  if (byAddress && !(then.cleanups.empty() && otherwise.cleanups.empty()))
    chosen = lendView(context, chosen, {});
  chosen.lender = shorterLived(a.lender, b.lender);
  chosen.locale = a.locale == b.locale ? a.locale : ir::LocaleKind::Unknown;
  return chosen;
}

Value analyzeConditional(Context& context, const ast::Conditional& expr, bool wantsPlace) {
  if (expr.otherwise == nullptr)
    fail(context, code::kMisplaced, expr.span,
         "an 'if' expression needs an 'else', except as the body of a loop expression");
  const bool isRead = context.frame->read == expr.span;
  const auto branch = [&](const ast::Expr* chosen) {
    if (wantsPlace) return analyzePlace(context, *chosen, isRead);
    return isRead ? analyzeRead(context, *chosen) : analyze(context, *chosen);
  };
  const Value condition = asCondition(context, analyzeRead(context, *expr.condition));
  if (condition.isParam) return branch(condition.expr->integer != 0 ? expr.then : expr.otherwise);
  const Arm then = analyzeArm(context, [&] { return branch(expr.then); });
  const Arm otherwise = analyzeArm(context, [&] { return branch(expr.otherwise); });
  return choose(context, condition.expr, then, otherwise, wantsPlace);
}

Value analyzeLogical(Context& context, const ast::Binary& expr) {
  const bool isAnd = expr.op == "&&";
  const Value first = promotable(context, analyzeRead(context, *expr.left));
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
  if (expr.op == "sparse") return sparseType(context, left, right);
  return expr.op == ":" ? cast(context, left, right) : binary(context, expr.op, left, right);
}

Value analyzeRange(Context& context, const ast::Range& expr) {
  const auto bound = [&](const ast::Expr* side) {
    return side != nullptr ? asData(context, analyzeRead(context, *side)) : Value();
  };
  const Value low = bound(expr.low);
  return makeRange(context, low, bound(expr.high), expr.excludesHigh);
}

/// Whether an array among the arguments suits the initializer only an element at a time.
bool promotesNew(Context& context, const Value& type, Arguments arguments) {
  const auto isCollection = [](const Argument& each) { return isPromotable(each.value); };
  if (context.sources.isLibrary(context.span()) || std::ranges::none_of(arguments, isCollection))
    return false;
  for (Argument& argument : arguments) argument.value = argument.value.shared();
  if (compiles(context, [&] { construct(context, type, arguments); })) return false;
  return compiles(context, [&] {
    for (Argument& argument : arguments) {
      if (isCollection(argument)) argument.value = standIn(context, elementTypeOf(context, argument.value));
    }
    construct(context, type, arguments);
  });
}

/// A class that a type formal was given with no management counts as borrowed, and may take any.
void requireUnmanaged(Context& context, Name keyword, const Value& type) {
  if (keyword.empty() || keyword == "atomic" || keyword == "sync" ||
      context.sources.isLibrary(context.span()))
    return;
  const bool isManaged = type.is(ValueKind::Type) ? type.type->is(TypeKind::Class) &&
                                                        type.type->management != ir::Management::Borrowed
                                                  : type.pattern->management.has_value();
  if (isManaged)
    fail(context, code::kInvalidType, type.span,
         concat("this type says already who manages it, so it cannot take '", keyword, "'"),
         concat("to change that, cast the type: '(T: ", keyword, ")'"));
}

Value analyzeDecorated(Context& context, const ast::Decorated& expr) {
  const Value type = analyzeType(context, *expr.type);
  requireUnmanaged(context, expr.keyword, type);
  return decorate(context, expr.keyword, type);
}

Value analyzeNew(Context& context, const ast::New& expr) {
  const Value type = analyzeType(context, *expr.type);
  requireUnmanaged(context, expr.management, type);
  const Arguments arguments = analyzeArguments(context, expr.arguments);
  const auto make = [&context, &expr, type, arguments](const Values& values) {
    Arguments each = arguments;
    for (size_t i = 0; i < values.size(); ++i) each[i].value = values[i];
    const Value object = construct(context, type, each, expr.management);
    return expr.nilable ? convertTo(context, object, makeNilable(context, Value::of(object.type))) : object;
  };
  if (!promotesNew(context, type, arguments)) return make({});
  Values operands;
  for (const Argument& argument : arguments) operands.push_back(argument.value);
  return promote(context, operands, make);
}

Value analyzeIdentifier(Context& context, const ast::Identifier& expr) {
  if (expr.name == "noinit") return {.kind = ValueKind::NoInit};
  if (expr.name == "super") return superOf(context);
  const Value value = lookUp(context, expr.name, expr.span);
  Value result = value.is(ValueKind::Procs) ? callIfBare(context, value) : value;
  if (expr.name == "Locales") result.locale = ir::LocaleKind::Host;
  return result;
}

Value analyzeMember(Context& context, const ast::Member& member) {
  // Only an array's type needs its value, for the bounds.
  if (member.name == "type" && member.object->kind != ExprKind::Identifier) {
    Value type;
    const SaveAndRestore reachable(context.frame->hasLeft);
    bool isType = false;
    probe(context, [&] {
      const Value object = analyzeRead(context, *member.object);
      isType = object.is(ValueKind::Type);
      type = typeOf(context, object);
    });
    if (type.items.empty() && !isType) return type;
  }
  const Value object = analyzeReceiver(context, member);
  if (member.name == "type" && object.is(ValueKind::Type) && !ast::isNamed(*member.object, "this") &&
      !context.sources.isLibrary(member.span))
    fail(context, code::kInvalidType, member.span,
         concat("'.type' needs a value, but this is ", describe(object)), "leave it out");
  const Value value = memberOf(context, object, member.name, member.nameSpan);
  return value.is(ValueKind::Procs) ? callIfBare(context, value) : value;
}

Value analyzeTry(Context& context, const ast::TryExpr& expr) {
  const SaveAndRestore handler(context.frame->handler, expr.halts ? Handler() : context.frame->handler);
  return context.frame->read == expr.span ? analyzeRead(context, *expr.operand)
                                          : analyze(context, *expr.operand);
}

/// Its elements are no tuples, but it is led and followed as any other `zip` is.
Sequence zipAlone(Context& context, const Value& operand) {
  Sequence sequence = iterate(context, operand);
  if (sequence.tagged)
    sequence.tagged = [tagged = sequence.tagged](Name tag, const Value& followThis) {
      return tag == "standalone" ? std::nullopt : tagged(tag, followThis);
    };
  return sequence;
}

Value analyzeByKind(Context& context, const ast::Expr& expr) {
  tree::Builder& build = context.build();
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
    case ExprKind::Member:
      return analyzeMember(context, expr.cast<ast::Member>());
    case ExprKind::Tuple:
      return analyzeTuple(context, expr.cast<ast::Tuple>(), TupleUse::Reads);
    case ExprKind::Expand:
      if (!expr.parenthesized)
        fail(context, code::kMisplaced, expr.span,
             "a tuple can only be expanded in a list, such as a call's arguments");
      return makeTuple(context, analyzeList(context, {&expr}));
    case ExprKind::ArrayLiteral:
      return arrayLiteral(context, analyzeList(context, expr.cast<ast::ArrayLiteral>().elements),
                          expr.cast<ast::ArrayLiteral>().shape);
    case ExprKind::DomainLiteral: {
      const Values elements = analyzeList(context, expr.cast<ast::DomainLiteral>().ranges);
      // `[a, b] T` has one too, without braces.
      const bool hasBraces = context.sources.text(expr.span).starts_with('{');
      if (hasBraces && elements.size() == 1 && elements[0].is(TypeKind::Domain))
        fail(context, code::kTypeMismatch, expr.span, "this is a domain already", "leave the braces out");
      const std::optional<Value> associative =
          hasBraces ? associativeLiteral(context, elements) : std::nullopt;
      return associative ? *associative : makeDomain(context, elements);
    }
    case ExprKind::Zip: {
      const Values operands =
          analyzeList(context, expr.cast<ast::Zip>().operands, TupleUse::Reads, analyzeIterand);
      return sequenceValue(operands.size() == 1 ? zipAlone(context, operands[0]) : zip(context, operands));
    }
    case ExprKind::New:
      return analyzeNew(context, expr.cast<ast::New>());
    case ExprKind::Decorated:
      return analyzeDecorated(context, expr.cast<ast::Decorated>());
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
    case ExprKind::Let: {
      const SaveAndRestore inside(context.frame->scope, makeScope(context, context.frame->scope));
      analyzeVariables(context, *expr.cast<ast::Let>().variables);
      return analyzeRead(context, *expr.cast<ast::Let>().body);
    }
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

Value analyzeTuple(Context& context, const ast::Tuple& expr, TupleUse use) {
  const SaveAndRestore at(context.build().span, expr.span);
  Values elements = analyzeList(context, expr.elements, use);
  const bool isArgument = use == TupleUse::Refers;
  const auto isReferred = [&](const Value& each) {
    if (each.is(ValueKind::Pack)) return isArgument;
    if (isArgument && each.is(TypeKind::Array) && (each.isMutable || each.usage != nullptr)) return true;
    if (!each.is(ValueKind::Data) || each.owner == nullptr || each.isTemporary) return false;
    const bool isOwned = each.is(TypeKind::Class) && each.type->management == ir::Management::Owned;
    if (use == TupleUse::Loops) return isOwned || each.is(TypeKind::Array);
    return each.is(TypeKind::Array) ||
           (isArgument && each.expr->isPlace() && (isOwned || !each.is(TypeKind::Class)) &&
            !isCopiedByDefault(context, each.type));
  };
  for (Value& element : elements) element.isLeaving = use == TupleUse::Stores;
  const bool refers =
      std::ranges::any_of(elements, isReferred) && std::ranges::none_of(elements, &Value::isType);
  for (size_t i = 0; refers && i < elements.size(); ++i) {
    Value& element = elements[i];
    const bool isTemporary = element.isTemporary;
    element = isArgument && isReferred(element) ? stabilize(context, element)
                                                : readOnce(context, asData(context, element));
    element.isTemporary = isTemporary;
    element.isMutable &= element.is(TypeKind::Array);
    element.isParam = false;
  }
  Value tuple = refers ? Value::pack(std::move(elements)) : makeTuple(context, elements);
  tuple.span = expr.span;
  return tuple;
}

std::optional<Value> newOfComputedType(Context& context, const ast::Call& call) {
  const auto* creation = call.callee->as<ast::New>();
  if (creation == nullptr || creation->parenthesized) return std::nullopt;
  Value named;
  probe(context, [&] { named = analyze(context, *creation->type); });
  if (!named.is(ValueKind::Procs)) return std::nullopt;
  const Value type =
      callProcs(context, visibleProcs(context, named.scope, named.name),
                {.name = named.name, .arguments = analyzeArguments(context, creation->arguments)});
  return construct(context, type, analyzeArguments(context, call.arguments), creation->management);
}

Value analyzePlace(Context& context, const ast::Expr& expr, bool isOnlyRead) {
  const SaveAndRestore read(context.frame->read, isOnlyRead ? expr.span : Span());
  const SaveAndRestore bound(context.frame->bound, expr.span);
  const auto* conditional = expr.as<ast::Conditional>();
  return conditional != nullptr ? analyzeConditional(context, *conditional, true) : analyze(context, expr);
}

Value analyzeRead(Context& context, const ast::Expr& expr) {
  const SaveAndRestore read(context.frame->read, isKnownWritten(context, expr.span) ? Span() : expr.span);
  return analyze(context, expr);
}

Value analyzeIterand(Context& context, const ast::Expr& expr) {
  if (const auto* tuple = expr.as<ast::Tuple>()) return analyzeTuple(context, *tuple, TupleUse::Loops);
  // The library's loops write their elements too often to be worth a round of resolution.
  return context.sources.isLibrary(expr.span) ? analyze(context, expr) : analyzeRead(context, expr);
}

Arguments analyzeArguments(Context& context, const std::vector<ast::Argument>& arguments,
                           llvm::function_ref<Value(size_t index)> analyzeOne) {
  Arguments result;
  std::vector<size_t> positions;
  for (const ast::Argument& argument : arguments) {
    if (const auto* expansion = argument.value->as<ast::Expand>()) {
      for (Value& element : takeApart(context, analyzeRead(context, *expansion->tuple)))
        result.push_back({{}, std::move(element)});
    } else {
      result.push_back({argument.name, analyzeOne ? analyzeOne(&argument - arguments.data())
                                                  : analyzeRead(context, *argument.value)});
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

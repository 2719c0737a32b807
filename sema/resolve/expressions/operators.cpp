// Unary and binary operators.

#include <algorithm>
#include <cmath>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

constexpr int64_t kMaxExpandedPower = 4;
constexpr size_t kMaxParamStringBytes = size_t{1} << 20U;

bool isArithmetic(const Value& value) { return value.is(ValueKind::Data) && sema::isArithmetic(value.type); }

bool isEquality(Name op) { return op == "==" || op == "!="; }

bool isComparison(Name op) { return isEquality(op) || op == "<" || op == "<=" || op == ">" || op == ">="; }

const ir::Expr* compare(tree::Builder& build, Name op, const ir::Expr* left, const ir::Expr* right) {
  if (isEquality(op)) return build.binary(op == "==" ? Op::Equal : Op::NotEqual, left, right);
  const Op kind = op.size() == 1 ? Op::Less : Op::LessEqual;
  return op[0] == '<' ? build.binary(kind, left, right) : build.binary(kind, right, left);
}

/// Integers of mixed sign compare by their values, which no conversion need preserve.
const ir::Expr* compareNumbers(Context& context, Name op, const Value& left, const Value& right) {
  tree::Builder& build = context.build();
  const Type* type = arithmeticType(context, left, right);
  const auto mayBeNegative = [&](const Value& value) {
    return !type->isSigned && value.type->isSigned && !(value.expr->isConstant() && value.expr->integer >= 0);
  };
  if (!mayBeNegative(left) && !mayBeNegative(right))
    return compare(build, op, build.convert(left.expr, type), build.convert(right.expr, type));
  const bool isLeft = mayBeNegative(left);
  const ir::Expr* signedSide = build.snapshot(isLeft ? left.expr : right.expr);
  const ir::Expr* ifNegative =
      compare(build, op, build.constant(isLeft ? 0 : 1), build.constant(isLeft ? 1 : 0));
  const ir::Expr* otherwise = compare(build, op, build.convert(isLeft ? signedSide : left.expr, type),
                                      build.convert(isLeft ? right.expr : signedSide, type));
  return build.conditional(build.binary(Op::Less, signedSide, build.zero(signedSide->type)), ifNegative,
                           otherwise);
}

/// A product and the sum around it in one source expression are rounded once, on every device.
const ir::Expr* addReals(tree::Builder& build, bool subtracts, const ir::Expr* left, const ir::Expr* right) {
  const auto signedAs = [&](const ir::Expr* value) {
    return subtracts ? build.unary(Op::Negate, value) : value;
  };
  if (left->op == Op::Multiply)
    return build.make(Op::MultiplyAdd, left->type, {(*left)[0], (*left)[1], signedAs(right)});
  if (right->op == Op::Multiply)
    return build.make(Op::MultiplyAdd, left->type, {signedAs((*right)[0]), (*right)[1], left});
  return build.binary(subtracts ? Op::Subtract : Op::Add, left, right);
}

const ir::Expr* shift(Context& context, Name op, const Value& left, const Value& right) {
  tree::Builder& build = context.build();
  const Type* type = left.is(TypeKind::Bool) ? context.types.integer() : left.type;
  const ir::Expr* amount = build.snapshot(asInteger(context, right));
  const ir::Expr* isValid = build.binary(Op::InRange, amount, build.constant(type->bits));
  if (right.isParam && isValid->isConstant(0) && left.isParam)
    fail(context, code::kInvalidOperands, right.span,
         concat("cannot shift an '", type, "' by ", amount->integer, " bits"));
  if (context.input.checks)
    build.check(isValid,
                checkMessage(concat("halt reached - cannot shift an ", type, " by {} bits"), {amount}),
                {amount});
  return build.binary(op == "<<" ? Op::ShiftLeft : Op::ShiftRight, build.convert(left.expr, type),
                      build.convert(amount, type));
}

const ir::Expr* power(Context& context, const Value& left, const Value& right) {
  tree::Builder& build = context.build();
  const Type* type = arithmeticType(context, left, right);
  const Value base = cast(context, left, Value::of(type));
  const bool isWhole = right.isParam && right.is(TypeKind::Int) && right.expr->integer >= 0;
  if (isWhole &&
      (right.expr->integer <= kMaxExpandedPower || (base.expr->isConstant() && type->is(TypeKind::Int)))) {
    const ir::Expr* result = nullptr;
    const ir::Expr* square = base.expr;
    for (int64_t exponent = right.expr->integer; exponent != 0; exponent /= 2) {
      // The last product stays visible, for a sum around it.
      if (exponent != 1 || result != nullptr || square == base.expr) square = build.snapshot(square);
      if (exponent % 2 != 0) result = result == nullptr ? square : build.multiply(result, square);
      square = build.multiply(square, square);
    }
    return result != nullptr ? result : build.constant(1, type);
  }
  const Value exponent =
      type->is(TypeKind::Real) && right.is(TypeKind::Int) ? right : cast(context, right, Value::of(type));
  if (base.isParam && right.isParam && type->is(TypeKind::Real))
    return build.real(std::pow(base.expr->real, build.convert(right.expr, type)->real), type);
  return callCore(context, "_power", {base, exponent}).expr;
}

/// Null if the operator does not apply to these bools or numbers.
const ir::Expr* arithmetic(Context& context, Name op, const Value& left, const Value& right) {
  static const std::map<Name, Op> kOperators = {{"+", Op::Add},    {"-", Op::Subtract},  {"*", Op::Multiply},
                                                {"/", Op::Divide}, {"%", Op::Remainder}, {"&", Op::And},
                                                {"|", Op::Or},     {"^", Op::Xor}};
  tree::Builder& build = context.build();
  if (isComparison(op)) return compareNumbers(context, op, left, right);
  if (op == "**") return power(context, left, right);
  const Type* type = arithmeticType(context, left, right);
  if (type->is(TypeKind::Int) && (op == "<<" || op == ">>")) return shift(context, op, left, right);
  if (op == "&&" || op == "||")
    return build.binary(op == "&&" ? Op::And : Op::Or, asCondition(context, left).expr,
                        asCondition(context, right).expr);
  const auto found = kOperators.find(op);
  if (found == kOperators.end()) return nullptr;
  const Op kind = found->second;
  const bool isBitwise = kind == Op::And || kind == Op::Or || kind == Op::Xor;
  if (isBitwise && left.is(TypeKind::Bool) && right.is(TypeKind::Bool))
    return build.binary(kind, left.expr, right.expr);
  const ir::Expr* a = build.convert(left.expr, type);
  const ir::Expr* b = build.convert(right.expr, type);
  if (type->is(TypeKind::Real)) {
    if (isBitwise || kind == Op::Remainder) return nullptr;
    return kind == Op::Add || kind == Op::Subtract ? addReals(build, kind == Op::Subtract, a, b)
                                                   : build.binary(kind, a, b);
  }
  if (kind == Op::Divide || kind == Op::Remainder) {
    if (right.isParam && b->isConstant(0))
      fail(context, code::kInvalidOperands, right.span, "this divides by zero");
    b = build.snapshot(b);
    if (context.input.checks)
      build.check(build.binary(Op::NotEqual, b, build.zero(type)),
                  kind == Op::Divide ? "halt reached - Attempt to divide by zero"
                                     : "halt reached - Attempt to compute a modulus by zero");
  }
  return build.binary(kind, a, b);
}

std::optional<Value> onTypes(Context& context, Name op, const Value& left, const Value& right) {
  if (op == "*") return repeatType(context, left, right);
  if (op == "implements" && isInterface(right))
    return Value::param(context.build().boolean(
        isSubtype(context, implementer(context, typeOf(context, left), right), right)));
  if (!left.isType() || !isComparison(op)) return std::nullopt;
  const Value a = withDefaults(context, left);
  const Value b = withDefaults(context, right);
  // A class that leaves only its management open stands for the type, however that is managed.
  const auto isGeneric = [](const Value& type) {
    return type.is(ValueKind::Pattern) && type.pattern->aggregate != nullptr &&
           std::ranges::count_if(type.pattern->arguments, [](const Value& each) {
             return each.type != nullptr;
           }) < std::ssize(type.pattern->aggregate->generics);
  };
  const bool same =
      isSame(a, b) ||
      (a.kind != b.kind
           ? !isGeneric(a) && !isGeneric(b) && (isSubtype(context, a, b) || isSubtype(context, b, a))
           : a.is(ValueKind::Pattern) && isSubtype(context, a, b) && isSubtype(context, b, a));
  if (isEquality(op)) return Value::param(context.build().boolean(same == (op == "==")));
  return Value::param(context.build().boolean(
      (op[0] == '<' ? isSubtype(context, left, right) : isSubtype(context, right, left)) &&
      (op.size() == 2 || !same)));
}

std::optional<Value> onParamStrings(Context& context, Name op, const Value& left, const Value& right) {
  tree::Builder& build = context.build();
  if (op == "+") {
    if (left.expr->text.size() + right.expr->text.size() > kMaxParamStringBytes)
      fail(context, code::kCompileLimit, {},
           concat("a param string can have at most ", kMaxParamStringBytes, " bytes"));
    return Value::param(build.string(concat(left.expr->text, right.expr->text)));
  }
  if (!isComparison(op)) return std::nullopt;
  return Value::param(
      compare(build, op, build.constant(left.expr->text.compare(right.expr->text)), build.constant(0)));
}

/// Compares two tuples or records, part by part; the first parts that differ decide an ordering.
Value compareParts(Context& context, Name op, const Value& left, const Value& right) {
  tree::Builder& build = context.build();
  const Value a = stabilize(context, left);
  const Value b = stabilize(context, right);
  const auto test = [&](Name how, size_t i) {
    const Value result = binary(context, how, fieldAt(context, a, i), fieldAt(context, b, i));
    return asCondition(context, result.is(ValueKind::Sequence) ? reduce(context, "&&", result) : result).expr;
  };
  const ir::Expr* result = build.boolean(op.size() == 2);
  for (size_t i = a.type->fields.size(); i-- > 0;) {
    // An opaque type has only unnamed bytes. In any other, those may be padding.
    if (a.type->fields[i].name.empty() && !a.type->fields[0].name.empty()) continue;
    const ir::Expr* same = test("==", i);
    result = build.snapshot(isEquality(op) ? build.binary(Op::And, same, result)
                                           : build.conditional(same, result, test(op.substr(0, 1), i)));
  }
  return Value::data(op == "!=" ? build.unary(Op::Not, result) : result);
}

std::optional<Value> onTuples(Context& context, Name op, const Value& left, const Value& right) {
  const bool both = left.is(TypeKind::Tuple) && right.is(TypeKind::Tuple);
  if (both && left.type->fields.size() != right.type->fields.size())
    return isEquality(op) ? std::optional(Value::param(context.build().boolean(op == "!="))) : std::nullopt;
  if (isComparison(op)) return both ? std::optional(compareParts(context, op, left, right)) : std::nullopt;
  const size_t size = (left.is(TypeKind::Tuple) ? left : right).type->fields.size();
  const auto spread = [&](const Value& value) {
    return value.is(TypeKind::Tuple) ? elementsOf(context, value) : Values(size, stabilize(context, value));
  };
  Values results = spread(left);
  const Values others = spread(right);
  for (size_t i = 0; i < size; ++i) results[i] = binary(context, op, results[i], others[i]);
  return makeTuple(context, results);
}

bool isAddress(const Value& value) {
  return value.is(TypeKind::Class) || value.is(TypeKind::Nil) || value.is(TypeKind::Pointer);
}

std::optional<Value> onOthers(Context& context, Name op, const Value& left, const Value& right) {
  tree::Builder& build = context.build();
  if (left.is(TypeKind::Enum) && left.type == right.type && isComparison(op)) {
    const Type* ordinal = context.types.integer(32);
    const ir::Expr* result =
        compare(build, op, build.convert(left.expr, ordinal), build.convert(right.expr, ordinal));
    return left.isParam && right.isParam ? Value::param(result) : Value::data(result);
  }
  if (isAddress(left) && isAddress(right) && isEquality(op)) {
    if (left.is(TypeKind::Nil) && right.is(TypeKind::Nil)) return Value::param(build.boolean(op == "=="));
    const Type* type = left.is(TypeKind::Nil) ? right.type : left.type;
    const auto operand = [&](const Value& value) {
      return value.is(TypeKind::Nil) ? build.zero(type) : build.convert(value.expr, type);
    };
    if (!right.is(TypeKind::Nil) && right.type->kind != type->kind) return std::nullopt;
    return Value::data(compare(build, op, operand(left), operand(right)));
  }
  if (left.is(TypeKind::Pointer) && right.is(TypeKind::Int) && (op == "+" || op == "-")) {
    const ir::Expr* count = asInteger(context, right);
    return Value::data(build.make(Op::PointerAdd, left.type,
                                  {left.expr, op == "+" ? count : build.unary(Op::Negate, count)}));
  }
  if (left.is(TypeKind::Pointer) && left.type == right.type && op == "-") {
    const auto bits = [&](const Value& pointer) {
      return build.make(Op::Reinterpret, context.types.integer(), {pointer.expr});
    };
    const int64_t size = std::max<int64_t>(ir::layoutOf(left.type->element).size, 1);
    return Value::data(
        build.binary(Op::Divide, build.subtract(bits(left), bits(right)), build.constant(size)));
  }
  if (isIrregular(context, left) || isIrregular(context, right))
    return binary(context, op, promotable(context, left), promotable(context, right));
  if (left.is(TypeKind::Record) && left.type == right.type && isComparison(op)) {
    return op != "!=" ? compareParts(context, op, left, right)
                      : unary(context, "!", binary(context, "==", left, right));
  }
  if (isPromotable(left) || isPromotable(right)) {
    return promote(context, {left, right},
                   [&context, op](const Values& each) { return binary(context, op, each[0], each[1]); });
  }
  if (left.is(TypeKind::Tuple) || right.is(TypeKind::Tuple)) return onTuples(context, op, left, right);
  const std::optional<Value> a = elementsForPromotion(context, left);
  const std::optional<Value> b = elementsForPromotion(context, right);
  return a || b ? std::optional(binary(context, op, a.value_or(left), b.value_or(right))) : std::nullopt;
}

Value asOperand(Context& context, const Value& value) {
  return value.is(ValueKind::Sequence) ? value : asData(context, value);
}

Value assertNotNil(Context& context, const Value& operand) {
  tree::Builder& build = context.build();
  const ir::Expr* reference = build.snapshot(operand.expr);
  if (context.input.checks && operand.type->isNilable)
    build.check(build.binary(Op::NotEqual, reference, build.zero(operand.type)),
                "halt reached - argument to ! is nil");
  const bool lends = isOwning(operand.type) && !isProc(operand.type);
  Value result = Value::data(build.convert(
      reference,
      context.types.reference(operand.type->declaration,
                              lends ? ir::Management::Borrowed : operand.type->management, false)));
  result.lender = lends ? ownerOf(context, operand) : operand.lender;
  return result;
}

}  // namespace

Value binary(Context& context, Name op, const Value& left, const Value& right) {
  std::optional<Value> result;
  // `this.type.p == ?` asks whether a generic field is still open.
  if (isEquality(op) && right.is(ValueKind::Pattern) && right.pattern->kind == Pattern::Kind::Any &&
      (left.isParam || left.is(ValueKind::Type)))
    return Value::param(context.build().boolean(op == "!="));
  if (left.isType() || right.isType()) {
    if (right.isType()) result = onTypes(context, op, left, right);
    if (!result) result = tryOperator(context, op, {left, right});
  } else if (const Value a = asOperand(context, left), b = asOperand(context, right);
             isArithmetic(a) && isArithmetic(b)) {
    if (const std::optional<Value> own = tryProgramsOperator(context, op, {a, b})) return *own;
    const ir::Expr* expr = arithmetic(context, op, a, b);
    if (expr != nullptr) return a.isParam && b.isParam ? Value::param(expr) : Value::data(expr);
    result = tryOperator(context, op, {a, b});
  } else {
    if (a.isParam && b.isParam && a.is(TypeKind::String) && b.is(TypeKind::String))
      result = onParamStrings(context, op, a, b);
    if (op == "#") result = countRange(context, a, b);
    if (!result) result = tryOperator(context, op, {a, b});
    if (!result && op != "#" && op != "by" && op != "align") result = onOthers(context, op, a, b);
  }
  if (result) return *result;
  std::string help;
  if (left.is(TypeKind::String) != right.is(TypeKind::String))
    help = "to join a value to a string, write ': string' after it";
  if (left.is(TypeKind::Atomic) || right.is(TypeKind::Atomic))
    help = "use the atomic's methods, such as 'read()' and 'add(x)'";
  fail(context, code::kInvalidOperands, {},
       concat("'", op, "' cannot be applied to ", describe(left), " and ", describe(right)), help);
}

Value unary(Context& context, Name op, const Value& operand) {
  tree::Builder& build = context.build();
  if (op == "postfix?") return makeNilable(context, operand);
  const Value value = asOperand(context, operand);
  const auto result = [&](const ir::Expr* expr) {
    return value.isParam ? Value::param(expr) : Value::data(expr);
  };
  if (const std::optional<Value> own =
          isArithmetic(value) ? tryProgramsOperator(context, op, {value}) : std::nullopt)
    return *own;
  if (op == "postfix!") {
    if (value.is(TypeKind::Class)) return assertNotNil(context, value);
  } else if (op == "!" && (value.is(TypeKind::Bool) || value.is(TypeKind::Int) || value.is(TypeKind::Class) ||
                           value.is(TypeKind::Pointer))) {
    return result(build.unary(Op::Not, asCondition(context, value).expr));
  } else if (isArithmetic(value) && op != "!" && (op != "~" || value.is(TypeKind::Int))) {
    // The least int is written as the negation of a literal that only a uint can hold.
    const bool negatesWord = op == "-" && value.type == context.types.integer(64, false);
    const bool fitsSigned =
        negatesWord && value.isParam && (value.expr->integer >= 0 || value.expr->isConstant(INT64_MIN));
    if (negatesWord && !fitsSigned && !context.sources.isLibrary(context.span()))
      fail(context, code::kInvalidOperands, {}, "'-' cannot be applied to a 'uint(64)'",
           "cast it to 'int' first, or subtract it from 0");
    const bool isSigned = value.is(TypeKind::Bool) || fitsSigned;
    const ir::Expr* number = isSigned ? asInteger(context, value) : value.expr;
    // Only signed numbers can be negated, so a narrow unsigned one widens first.
    if (op == "-" && value.is(TypeKind::Int) && !value.type->isSigned && !negatesWord &&
        !context.sources.isLibrary(context.span()))
      number = build.convert(number, context.types.integer(2 * value.type->bits));
    return result(op == "+" ? number : build.unary(op == "-" ? Op::Negate : Op::Not, number));
  }
  if (const std::optional<Value> overloaded = tryOperator(context, op, {value})) return *overloaded;
  if (isPromotable(value))
    return promote(context, {value},
                   [&context, op](const Values& each) { return unary(context, op, each[0]); });
  if (const std::optional<Value> elements = elementsForPromotion(context, value))
    return unary(context, op, *elements);
  if (!value.is(TypeKind::Tuple))
    fail(context, code::kInvalidOperands, {},
         concat("'", op.substr(op.size() - 1), "' cannot be applied to ", describe(value)));
  Values elements = elementsOf(context, value);
  for (Value& element : elements) element = unary(context, op, element);
  return makeTuple(context, elements);
}

}  // namespace toyc::sema

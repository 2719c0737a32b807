#include "ir/typing.h"

#include <algorithm>

namespace toyc::ir {
namespace {

using Test = bool (*)(const Type*);

bool isAny(const Type* type) { return !type->is(TypeKind::Void); }
bool isBool(const Type* type) { return type->is(TypeKind::Bool); }
bool isInteger(const Type* type) { return type->is(TypeKind::Int); }
bool isInt32(const Type* type) { return isInteger(type) && type->bits == 32; }
bool isInt64(const Type* type) { return isInteger(type) && type->bits == 64 && type->isSigned; }
bool isReal(const Type* type) { return type->is(TypeKind::Real); }
bool isReal32(const Type* type) { return isReal(type) && type->bits == 32; }
bool isNumber(const Type* type) { return type->isNumber(); }
bool isBits(const Type* type) { return isInteger(type) || isBool(type); }
bool isOrdered(const Type* type) { return isNumber(type) || isBool(type) || type->is(TypeKind::Enum); }
bool isPointer(const Type* type) { return type->is(TypeKind::Pointer); }
bool isString(const Type* type) { return type->is(TypeKind::String); }
bool isReference(const Type* type) { return type->is(TypeKind::Class) || type->is(TypeKind::Nil); }
bool isScalar(const Type* type) { return isAny(type) && !type->isAggregate(); }
bool isArray(const Type* type) { return type->is(TypeKind::Array); }

std::string require(bool holds, std::string fault) { return holds ? std::string() : std::move(fault); }

std::string operandFault(const std::vector<const Expr*>& operands, const std::vector<Test>& tests) {
  if (operands.size() != tests.size())
    return "has " + std::to_string(operands.size()) + " operands, not " + std::to_string(tests.size());
  for (size_t i = 0; i < tests.size(); ++i) {
    if (!tests[i](operands[i]->type))
      return "operand " + std::to_string(i) + " cannot have type " + operands[i]->type->name;
  }
  return {};
}

std::string signature(const Expr& expr, const std::vector<Test>& operands, Test result) {
  const std::string fault = operandFault(expr.operands, operands);
  return !fault.empty() ? fault : require(result(expr.type), "cannot have type " + expr.type->name);
}

std::string mismatch(const char* what, const Type* actual, const Type* expected) {
  if (fits(actual, expected)) return {};
  return std::string(what) + " has type " + actual->name + ", not " + expected->name +
         (actual->name == expected->name ? " (native against portable, or another storage)" : "");
}

std::string arithmetic(const Expr& expr, size_t arity, Test test) {
  std::string fault = signature(expr, std::vector(arity, test), test);
  for (size_t i = 0; i < arity && fault.empty(); ++i)
    fault = mismatch("an operand", expr[i]->type, expr.type);
  return fault;
}

std::string comparison(const Expr& expr, Test test) {
  const std::string fault = signature(expr, {test, test}, isBool);
  return !fault.empty() ? fault : mismatch("the right operand", expr[1]->type, expr[0]->type);
}

std::string selection(const Expr& expr, const std::vector<Field>& fields) {
  if (expr.integer < 0 || expr.integer >= std::ssize(fields))
    return expr[0]->type->name + " has no such field";
  return mismatch("the result", expr.type, fields[expr.integer].type);
}

std::string aggregate(const Expr& expr) {
  const std::vector<Field>& fields = expr.type->fields;
  if (!expr.type->isAggregate() || expr.type->isFixedArray()) return "cannot have type " + expr.type->name;
  std::string fault = operandFault(expr.operands, std::vector<Test>(fields.size(), isAny));
  for (size_t i = 0; i < fields.size() && fault.empty(); ++i)
    fault = mismatch("a field", expr[i]->type, fields[i].type);
  return fault;
}

std::string conversion(const Type* from, const Type* to) {
  const auto both = [&](Test test) { return test(from) && test(to); };
  return require(both(isOrdered) || both(isReference) || both(isPointer),
                 "cannot convert " + from->name + " to " + to->name);
}

/// The operands' types, for the operators whose other rules read them.
std::string shapeFault(const Expr& expr) {
  switch (expr.op) {
    case Op::Field:
    case Op::AddressOf:
    case Op::Convert:
      return signature(expr, {isAny}, isAny);
    case Op::Component:
      return signature(
          expr,
          {[](const Type* type) { return type->is(TypeKind::Tuple) && type->element != nullptr; }, isInt64},
          isAny);
    case Op::Element: {
      std::vector<Test> tests(expr.operands.empty() ? 1 : expr[0]->type->rank + 1, isInt64);
      tests[0] = isArray;
      return signature(expr, tests, isAny);
    }
    case Op::ObjectField:
      return signature(expr, {[](const Type* type) { return type->is(TypeKind::Class); }}, isAny);
    case Op::Dereference:
      return signature(expr, {isPointer}, isAny);
    case Op::PointerAdd:
      return signature(expr, {isPointer, isInt64}, isPointer);
    case Op::Conditional:
      return signature(expr, {isBool, isAny, isAny}, isAny);
    case Op::Reinterpret:
      return signature(expr, {isScalar}, isScalar);
    default:
      return {};
  }
}

std::string atomicFault(const Stmt& stmt, size_t values) {
  std::string fault = operandFault(stmt.operands, std::vector<Test>(values + 1, isScalar));
  if (!fault.empty()) return fault;
  if (!stmt.operands[0]->isPlace()) return "operand 0 is not a place";
  const Type* type = stmt.operands[0]->type;
  if (type->is(TypeKind::Atomic)) type = type->element;
  for (size_t i = 1; i <= values && fault.empty(); ++i)
    fault = mismatch("a value", stmt.operands[i]->type, type);
  return fault.empty() && stmt.variable != nullptr ? mismatch("the result", stmt.variable->type, type)
                                                   : fault;
}

std::string signature(const Stmt& stmt, const std::vector<Test>& operands, Test result = nullptr) {
  const std::string fault = operandFault(stmt.operands, operands);
  if (!fault.empty() || stmt.variable == nullptr) return fault;
  return require(result != nullptr && result(stmt.variable->type),
                 "cannot have a result of type " + stmt.variable->type->name);
}

}  // namespace

bool fits(const Type* actual, const Type* expected) {
  if (actual == expected || (isReference(actual) && isReference(expected))) return true;
  if (actual->kind != expected->kind) return false;
  if (isPointer(actual))
    return actual->isNative == expected->isNative && fits(actual->element, expected->element);
  return actual->is(TypeKind::Tuple) &&
         std::equal(actual->fields.begin(), actual->fields.end(), expected->fields.begin(),
                    expected->fields.end(),
                    [](const Field& a, const Field& b) { return fits(a.type, b.type); });
}

std::string typingFault(const Expr& expr) {
  if (std::string fault = shapeFault(expr); !fault.empty()) return fault;
  switch (expr.op) {
    case Op::Constant:
    case Op::ExternValue:
      return signature(expr, {}, isAny);
    case Op::StringLiteral:
      return signature(expr, {}, isString);
    case Op::Site:
    case Op::Here:
    case Op::ThreadIndex:
    case Op::BlockIndex:
    case Op::BlockSize:
    case Op::GridSize:
      return signature(expr, {}, isInt32);
    case Op::OnGpu:
      return signature(expr, {}, isBool);
    case Op::Variable:
      return mismatch("the use", expr.type, expr.variable->type);
    case Op::Field:
      return selection(expr, expr[0]->type->fields);
    case Op::ObjectField:
      return selection(expr, expr[0]->type->declaration->fields);
    case Op::Component:
    case Op::Element:
    case Op::Dereference:
      return mismatch("the result", expr.type, expr[0]->type->element);
    case Op::AddressOf:
      if (!expr[0]->isPlace()) return "the operand is not a place";
      return require(expr.type->isNative, "the result is not a native pointer");
    case Op::PointerAdd:
      return mismatch("the result", expr.type, expr[0]->type);
    case Op::Aggregate:
      return aggregate(expr);
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::Divide:
    case Op::Minimum:
    case Op::Maximum:
      return arithmetic(expr, 2, isNumber);
    case Op::Remainder:
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::MultiplyHigh:
      return arithmetic(expr, 2, isInteger);
    case Op::SquareRootInRange:
      return arithmetic(expr, 1, isReal32);
    case Op::DivideInRange:
      return arithmetic(expr, 2, isReal32);
    case Op::UnorderedAdd:
    case Op::UnorderedMultiply:
      return arithmetic(expr, 2, isReal);
    case Op::MultiplyAdd:
    case Op::UnorderedMultiplyAdd:
      return arithmetic(expr, 3, isReal);
    case Op::Negate:
    case Op::Absolute:
      return arithmetic(expr, 1, isNumber);
    case Op::And:
    case Op::Or:
    case Op::Xor:
      return arithmetic(expr, 2, isBits);
    case Op::Not:
      return arithmetic(expr, 1, isBits);
    case Op::Equal:
    case Op::NotEqual:
      return comparison(expr, isScalar);
    case Op::Less:
    case Op::LessEqual:
      return comparison(expr, isOrdered);
    case Op::InRange:
      return comparison(expr, isInteger);
    case Op::Conditional: {
      const std::string fault = mismatch("the first branch", expr[1]->type, expr.type);
      return !fault.empty() ? fault : mismatch("the second branch", expr[2]->type, expr.type);
    }
    case Op::Convert:
      return conversion(expr[0]->type, expr.type);
    case Op::Reinterpret:
      return require(layoutOf(expr[0]->type).size == layoutOf(expr.type).size, "the sizes differ");
    case Op::ProcReference:
      return signature(expr, {}, isReference);
    case Op::ClassId:
      return signature(expr, {isReference}, isInt32);
    case Op::IsInstance:
      if (expr.target == nullptr || !expr.target->is(TypeKind::Class)) return "has no target class";
      return signature(expr, {isReference}, isBool);
    case Op::StringSize:
    case Op::StringLength:
      return signature(expr, {isString}, isInt64);
    case Op::StringByte:
      return signature(expr, {isString, isInt64}, [](const Type* type) { return type->bits == 8; });
    case Op::FunctionAddress:
      return expr.function == nullptr ? "has no function" : signature(expr, {}, isPointer);
    case Op::Scratch:
    case Op::Counters:
    case Op::Result:
    case Op::DynamicShared:
      return signature(expr, {}, [](const Type* type) { return type->isNative; });
  }
  return {};
}

std::string intrinsicFault(const Stmt& stmt) {
  switch (stmt.intrinsic) {
    case Intrinsic::AllocateArray:
      return signature(stmt, {isInt64, isInt32}, isPointer);
    case Intrinsic::FreeArray:
      return signature(stmt, {isPointer});
    case Intrinsic::NestArray:
      return signature(stmt, {[](const Type* type) { return type->isHeapArray(); }});
    case Intrinsic::NewObject:
      return signature(stmt, {isInt32}, isReference);
    case Intrinsic::FreeObject:
      return signature(stmt, {isReference});
    case Intrinsic::RetainString:
    case Intrinsic::ReleaseString:
      return signature(stmt, {isString});
    case Intrinsic::Output:
      if (!stmt.operands.empty() && !stmt.operands[0]->isConstant()) return "operand 0 is not a constant";
      return signature(stmt, {isOrdered, isScalar});
    case Intrinsic::BeginFailure:
    case Intrinsic::Barrier:
      return signature(stmt, {isInt32});
    case Intrinsic::EndFailure:
    case Intrinsic::Fence:
    case Intrinsic::CpuOnly:
    case Intrinsic::ExitIfFailed:
    case Intrinsic::EndCopyGroup:
      return signature(stmt, {});
    case Intrinsic::AtomicAdd:
    case Intrinsic::AtomicMinimum:
    case Intrinsic::AtomicMaximum:
    case Intrinsic::AtomicAnd:
    case Intrinsic::AtomicOr:
    case Intrinsic::AtomicXor:
    case Intrinsic::AtomicExchange:
    case Intrinsic::AtomicStore:
      return atomicFault(stmt, 1);
    case Intrinsic::AtomicCompareExchange:
      return atomicFault(stmt, 2);
    case Intrinsic::AtomicLoad:
      return atomicFault(stmt, 0);
    case Intrinsic::WarpBarrier:
      return signature(stmt, {isInt32, isInt32});
    case Intrinsic::SharedArray:
      return signature(stmt, {isInt32, isInteger}, isPointer);
    case Intrinsic::LocalArray:
      return signature(stmt, {isInt64, isInt32}, isPointer);
    case Intrinsic::SetIteration:
      return signature(stmt, {isInt64});
    case Intrinsic::CopyAhead:
      return signature(stmt, {isPointer, isPointer});
    case Intrinsic::Prefetch:
      return signature(stmt, {isPointer});
    case Intrinsic::AwaitCopyGroups:
      return signature(stmt, {isInt32});
    case Intrinsic::Ballot:
      return signature(stmt, {isBool}, isInt32);
    case Intrinsic::MatrixStep:
      return signature(stmt, {isPointer, isReal, isReal, isReal});
    case Intrinsic::Shuffle:
      return signature(stmt, {isScalar, isInt32}, isScalar);
  }
  return {};
}

}  // namespace toyc::ir

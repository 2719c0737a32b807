#include "codegen/arithmetic.h"

#include "ir/printer.h"

namespace toyc::codegen {
namespace {

using ir::Op;
using ir::TypeKind;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* unordered(Value* step) {
  if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(step)) instruction->setHasAllowReassoc(true);
  return step;
}

Value* realArithmetic(llvm::IRBuilder<>& build, Op op, llvm::ArrayRef<Value*> operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  switch (op) {
    case Op::Add:
      return build.CreateFAdd(a, b);
    case Op::Subtract:
      return build.CreateFSub(a, b);
    case Op::Multiply:
      return build.CreateFMul(a, b);
    case Op::Divide:
    case Op::DivideInRange:
      return build.CreateFDiv(a, b);
    case Op::SquareRootInRange:
      return build.CreateUnaryIntrinsic(intrinsic::sqrt, a);
    case Op::MultiplyAdd:
      return build.CreateIntrinsic(intrinsic::fma, {a->getType()}, operands);
    case Op::UnorderedAdd:
      return unordered(build.CreateFAdd(a, b));
    case Op::UnorderedMultiply:
      return unordered(build.CreateFMul(a, b));
    case Op::UnorderedMultiplyAdd:
      return unordered(build.CreateIntrinsic(intrinsic::fmuladd, {a->getType()}, operands));
    case Op::Negate:
      return build.CreateFNeg(a);
    case Op::Minimum:
      return build.CreateMinimum(a, b);
    case Op::Maximum:
      return build.CreateMaximum(a, b);
    case Op::Absolute:
      return build.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Op::Equal:
      return build.CreateFCmpOEQ(a, b);
    case Op::NotEqual:
      return build.CreateFCmpUNE(a, b);
    case Op::Less:
      return build.CreateFCmpOLT(a, b);
    case Op::LessEqual:
      return build.CreateFCmpOLE(a, b);
    default:
      return nullptr;
  }
}

Value* signedDivision(Frame& frame, bool wantsQuotient, Value* a, Value* b) {
  llvm::IRBuilder<>& build = frame.build;
  const auto divide = [&](Value* divisor) {
    return wantsQuotient ? build.CreateSDiv(a, divisor) : build.CreateSRem(a, divisor);
  };
  // A GPU wraps the least integer divided by -1; a CPU traps.
  auto* known = llvm::dyn_cast<llvm::ConstantInt>(b);
  if (known != nullptr ? !known->isMinusOne() : frame.target().side() == Side::Gpu) return divide(b);
  Value* negates = build.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(b->getType()));
  Value* result = divide(build.CreateSelect(negates, llvm::ConstantInt::get(b->getType(), 1), b));
  return wantsQuotient ? build.CreateSelect(negates, build.CreateNeg(a), result) : result;
}

Value* multiplyHigh(llvm::IRBuilder<>& build, Value* a, Value* b, bool hasSign) {
  const unsigned bits = a->getType()->getIntegerBitWidth();
  llvm::Type* wide = build.getIntNTy(2 * bits);
  Value* left = build.CreateIntCast(a, wide, hasSign);
  Value* product = build.CreateMul(left, build.CreateIntCast(b, wide, hasSign));
  return build.CreateTrunc(build.CreateLShr(product, bits), a->getType());
}

Value* integerArithmetic(Frame& frame, Op op, llvm::ArrayRef<Value*> operands, bool hasSign) {
  llvm::IRBuilder<>& build = frame.build;
  Value* a = operands.front();
  Value* b = operands.back();
  const auto amount = [&] { return build.CreateAnd(b, b->getType()->getIntegerBitWidth() - 1); };
  switch (op) {
    case Op::Add:
      return build.CreateAdd(a, b);
    case Op::Subtract:
      return build.CreateSub(a, b);
    case Op::Multiply:
      return build.CreateMul(a, b);
    case Op::MultiplyHigh:
      return multiplyHigh(build, a, b, hasSign);
    case Op::Divide:
      return hasSign ? signedDivision(frame, true, a, b) : build.CreateUDiv(a, b);
    case Op::Remainder:
      return hasSign ? signedDivision(frame, false, a, b) : build.CreateURem(a, b);
    case Op::Negate:
      return build.CreateNeg(a);
    case Op::Minimum:
      return build.CreateBinaryIntrinsic(hasSign ? intrinsic::smin : intrinsic::umin, a, b);
    case Op::Maximum:
      return build.CreateBinaryIntrinsic(hasSign ? intrinsic::smax : intrinsic::umax, a, b);
    case Op::Absolute:
      return hasSign ? build.CreateBinaryIntrinsic(intrinsic::abs, a, build.getFalse()) : a;
    case Op::And:
      return build.CreateAnd(a, b);
    case Op::Or:
      return build.CreateOr(a, b);
    case Op::Xor:
      return build.CreateXor(a, b);
    case Op::Not:
      return build.CreateNot(a);
    case Op::ShiftLeft:
      return build.CreateShl(a, amount());
    case Op::ShiftRight:
      return hasSign ? build.CreateAShr(a, amount()) : build.CreateLShr(a, amount());
    case Op::Equal:
      return build.CreateICmpEQ(a, b);
    case Op::NotEqual:
      return build.CreateICmpNE(a, b);
    case Op::Less:
      return hasSign ? build.CreateICmpSLT(a, b) : build.CreateICmpULT(a, b);
    case Op::LessEqual:
      return hasSign ? build.CreateICmpSLE(a, b) : build.CreateICmpULE(a, b);
    case Op::InRange:
      return build.CreateICmpULT(a, b);
    default:
      return nullptr;
  }
}

}  // namespace

bool isSigned(const ir::Type* type) { return type->isSigned || type->is(TypeKind::Enum); }

Value* emitArithmetic(Frame& frame, const ir::Expr& expr, llvm::ArrayRef<Value*> operands) {
  if (Value* special = frame.target().specialArithmetic(frame, expr, operands.front(), operands.back()))
    return special;
  Value* result = operands[0]->getType()->isFloatingPointTy()
                      ? realArithmetic(frame.build, expr.op, operands)
                      : integerArithmetic(frame, expr.op, operands, isSigned(expr[0]->type));
  if (result != nullptr) return result;
  frame.unit.fail("internal: no code for " + ir::toString(&expr));
  return llvm::PoisonValue::get(frame.unit.valueType(expr.type));
}

Value* emitConversion(Frame& frame, const ir::Expr& expr, Value* value) {
  if (Value* special = frame.target().specialArithmetic(frame, expr, value, value)) return special;
  const ir::Type* from = expr[0]->type;
  const ir::Type* to = expr.type;
  llvm::IRBuilder<>& build = frame.build;
  llvm::Type* type = frame.unit.valueType(to);
  if (from->is(TypeKind::Real)) {
    if (to->is(TypeKind::Real)) return build.CreateFPCast(value, type);
    if (to->is(TypeKind::Bool))
      return build.CreateFCmpUNE(value, llvm::ConstantFP::getZero(value->getType()));
    return build.CreateIntrinsic(isSigned(to) ? intrinsic::fptosi_sat : intrinsic::fptoui_sat,
                                 {type, value->getType()}, {value});
  }
  if (to->is(TypeKind::Real))
    return isSigned(from) ? build.CreateSIToFP(value, type) : build.CreateUIToFP(value, type);
  return to->is(TypeKind::Bool) ? build.CreateIsNotNull(value)
                                : build.CreateIntCast(value, type, isSigned(from));
}

}  // namespace toyc::codegen

#pragma once

#include <type_traits>

#include "ir/builder.h"

namespace toyc::lower {

inline constexpr int kWarpSize = 32;
/// The most bytes that a thread loads or stores in one instruction.
inline constexpr int64_t kWidestAccess = 16;

/// An expression with C++'s operators, so that index arithmetic reads as it would in CUDA. The other operand
/// is a Value, an expression or an integer; the narrower of two integers is widened.
class Value {
 public:
  Value(ir::Builder& build, const ir::Expr* expr) : build_(&build), expr_(expr) {}

  operator const ir::Expr*() const { return expr_; }  // NOLINT(google-explicit-constructor): it is one
  const ir::Expr* operator->() const { return expr_; }

  Value operator+(const auto& other) const { return apply(ir::Op::Add, lift(other)); }
  Value operator-(const auto& other) const { return apply(ir::Op::Subtract, lift(other)); }
  Value operator*(const auto& other) const { return apply(ir::Op::Multiply, lift(other)); }
  Value operator/(const auto& other) const { return apply(ir::Op::Divide, lift(other)); }
  Value operator%(const auto& other) const { return apply(ir::Op::Remainder, lift(other)); }
  Value operator<<(const auto& other) const { return apply(ir::Op::ShiftLeft, lift(other)); }
  Value operator>>(const auto& other) const { return apply(ir::Op::ShiftRight, lift(other)); }
  Value operator&(const auto& other) const { return apply(ir::Op::And, lift(other)); }
  Value operator|(const auto& other) const { return apply(ir::Op::Or, lift(other)); }
  Value operator^(const auto& other) const { return apply(ir::Op::Xor, lift(other)); }
  Value operator<(const auto& other) const { return apply(ir::Op::Less, lift(other)); }
  Value operator<=(const auto& other) const { return apply(ir::Op::LessEqual, lift(other)); }
  Value operator>(const auto& other) const { return lift(other) < *this; }
  Value operator>=(const auto& other) const { return lift(other) <= *this; }
  Value operator!() const { return {*build_, build_->unary(ir::Op::Not, expr_)}; }
  Value equals(const auto& other) const { return apply(ir::Op::Equal, lift(other)); }
  Value min(const auto& other) const { return apply(ir::Op::Minimum, lift(other)); }
  Value max(const auto& other) const { return apply(ir::Op::Maximum, lift(other)); }
  /// The quotient of two positive integers, rounded up.
  Value divideUp(const auto& other) const { return ((*this - 1) / other) + 1; }
  /// The element `index` places after the one that this pointer names.
  Value operator[](const auto& index) const { return elementAt(lift(index, build_->types.integer())); }

  Value to(const ir::Type* type) const { return {*build_, build_->convert(expr_, type)}; }
  Value wide() const { return to(build_->types.integer()); }
  Value narrow() const { return to(build_->types.integer(32)); }
  Value reinterpret(const ir::Type* type) const {
    return {*build_, build_->make(ir::Op::Reinterpret, type, {expr_})};
  }
  Value field(size_t index) const { return {*build_, build_->field(expr_, index)}; }
  Value select(const ir::Expr* then, const ir::Expr* otherwise) const {
    return {*build_, build_->conditional(expr_, then, otherwise)};
  }
  /// The least n for which this positive int(64), if it is under 2^52, is at most 2^n.
  Value ceilLog2() const;

 private:
  template <class Operand>
  Value lift(const Operand& operand, const ir::Type* type = nullptr) const {
    if constexpr (std::is_integral_v<Operand>) {
      return {*build_, build_->constant(static_cast<int64_t>(operand), type != nullptr ? type : expr_->type)};
    } else {
      return {*build_, operand};
    }
  }
  Value apply(ir::Op op, Value other) const;
  Value elementAt(Value index) const;

  ir::Builder* build_;
  const ir::Expr* expr_;
};

/// A Builder with the vocabulary of kernels and their launches. Blocks of threads have one dimension.
class Emitter : public ir::Builder {
 public:
  Emitter(ir::Program& owner, Span where, ir::Block* target = nullptr) : Builder(owner, target) {
    span = where;
  }

  Value operator()(const ir::Expr* expr) { return {*this, expr}; }
  Value operator()(ir::Variable* variable) { return {*this, use(variable)}; }
  Value int64(int64_t value) { return {*this, constant(value)}; }
  Value int32(int64_t value) { return {*this, constant(value, types.integer(32))}; }
  /// The value as it is now.
  Value let(const ir::Expr* value) { return {*this, snapshot(value)}; }
  /// A variable that may be assigned.
  Value var(const ir::Expr* value) { return {*this, local(value->type, value)}; }
  /// A new constant int(64), for a loop to declare.
  ir::Variable* makeCounter();
  /// The conjunction of any number of bools.
  Value all(const ir::Exprs& conditions);
  /// Whether two values of one type agree in every field.
  Value areEqual(const ir::Expr* first, const ir::Expr* second);
  /// The product of a Parallel statement's counts.
  Value iterationsOf(const ir::Stmt& parallel);
  /// The portable address of a place.
  Value portableAddress(const ir::Expr* place);
  /// A variable that holds `count` elements, not initialized.
  const ir::Expr* localArray(const ir::Type* element, int64_t count);

  /// These are int(32).
  Value thread() { return {*this, make(ir::Op::ThreadIndex, types.integer(32))}; }
  Value lane() { return thread() & (kWarpSize - 1); }
  Value warp() { return thread() >> 5; }
  Value blockSize() { return {*this, make(ir::Op::BlockSize, types.integer(32))}; }
  Value blockIndex(int axis = 0) { return {*this, make(ir::Op::BlockIndex, types.integer(32), {}, axis)}; }
  Value gridSize(int axis = 0) { return {*this, make(ir::Op::GridSize, types.integer(32), {}, axis)}; }

  /// One of the regions that the runtime gives a kernel, from `offset` bytes on, as an array of `element`.
  Value region(ir::Op which, const ir::Type* element, const ir::Expr* offset = nullptr);
  Value sharedArray(const ir::Type* element, int64_t count);
  void barrier() { intrinsic(ir::Intrinsic::Barrier, {site()}); }
  void warpBarrier() {
    intrinsic(ir::Intrinsic::WarpBarrier, {site(), constant(-1, types.integer(32, false))});
  }
  /// Whether every lane of the warp is alive, and gives true.
  Value allLanes(const ir::Expr* condition);
  /// The element `index`, a constant, places after `start`, out of the widest access that holds it. `start`
  /// points into shared memory, at a multiple of `alignment` elements.
  Value readWide(Value start, Value index, int64_t alignment);
  /// The value, of any type, that lane `source` of the warp has.
  Value shuffle(const ir::Expr* value, const ir::Expr* source);
  void setIteration(const ir::Expr* number) { intrinsic(ir::Intrinsic::SetIteration, {number}); }
  void exitThread() { append(ir::StmtKind::Return); }

  /// Runs `body` at `first`, `first + step`... while that is less than `limit`.
  void stride(Value first, Value limit, Value step, llvm::function_ref<void(Value)> body);
  void times(const ir::Expr* count, llvm::function_ref<void(Value)> body);

 private:
  void shuffleInPlace(const ir::Expr* place, const ir::Expr* source);
};

}  // namespace toyc::lower

#include "gpu_lower/emitter.h"

namespace toyc::lower {

using namespace ir;

Value Value::apply(Op op, Value other) const {
  const Type* type = other->type->bits > expr_->type->bits ? other->type : expr_->type;
  return {*build_, build_->binary(op, to(type), other.to(type))};
}

Value Value::elementAt(Value index) const {
  return {*build_, build_->dereference(build_->make(Op::PointerAdd, expr_->type, {expr_, index.wide()}))};
}

Value Value::ceilLog2() const {
  constexpr int kFractionBits = 52;
  constexpr int kExponentBias = 1023;
  const Value bits = ((*this * 2) - 1).to(build_->types.real()).reinterpret(expr_->type);
  return (bits >> kFractionBits) - kExponentBias;
}

Variable* Emitter::makeCounter() {
  Variable* counter = program.makeVariable({}, types.integer(), span);
  counter->isConstant = true;
  return counter;
}

Value Emitter::all(const Exprs& conditions) {
  Value conjunction = (*this)(boolean(true));
  for (const Expr* condition : conditions) conjunction = conjunction & condition;
  return conjunction;
}

Value Emitter::areEqual(const Expr* first, const Expr* second) {
  if (!first->type->isAggregate()) return (*this)(first).equals(second);
  Exprs fields;
  for (size_t index = 0; index < first->type->fields.size(); ++index)
    fields.push_back(areEqual(field(first, index), field(second, index)));
  return all(fields);
}

Value Emitter::iterationsOf(const Stmt& parallel) {
  Value count = int64(1);
  for (const Expr* operand : parallel.operands) count = count * operand;
  return count;
}

Value Emitter::portableAddress(const Expr* place) {
  return (*this)(addressOf(place)).to(types.pointer(place->type, false));
}

const Expr* Emitter::localArray(const Type* element, int64_t count) {
  return local(types.array(element, types.domain(1, types.integer()), Storage::Fixed, {{0, count}}));
}

Value Emitter::region(Op which, const Type* element, const Expr* offset) {
  const Expr* bytes = make(which, types.pointer(types.integer(8, false), true));
  if (offset != nullptr) bytes = make(Op::PointerAdd, bytes->type, {bytes, offset});
  return let(convert(bytes, types.pointer(element, true)));
}

Value Emitter::sharedArray(const Type* element, int64_t count) {
  return (*this)(intrinsic(Intrinsic::SharedArray, {site(), constant(count)}, types.pointer(element, true)));
}

Value Emitter::allLanes(const Expr* condition) {
  return (*this)(intrinsic(Intrinsic::Ballot, {condition}, types.integer(32, false))).equals(-1);
}

Value Emitter::readWide(Value start, Value index, int64_t alignment) {
  const Type* type = start->type->element;
  const int64_t width = type->isNumber() ? std::min(alignment, kWidestAccess / layoutOf(type).size) : 1;
  if (width == 1) return let(start[index]);
  const Type* vector = types.tuple(std::vector(static_cast<size_t>(width), type));
  const Value address = (*this)(addressOf(start[index & -width])).to(types.pointer(vector, true));
  const Value whole = let(dereference(address, kAlignedToSize));
  return let(make(Op::Component, type, {whole, index & (width - 1)}));
}

Value Emitter::shuffle(const Expr* value, const Expr* source) {
  if (!value->type->isAggregate())
    return (*this)(intrinsic(Intrinsic::Shuffle, {value, source}, value->type));
  const Value copy = var(value);
  shuffleInPlace(copy, snapshot(source));
  return copy;
}

void Emitter::shuffleInPlace(const Expr* place, const Expr* source) {
  const Type* type = place->type;
  if (type->isFixedArray()) {
    const Value elements = let(convert(addressOf(place), types.pointer(type->element, true)));
    times(constant(type->fixedSize()), [&](Value index) { shuffleInPlace(elements[index], source); });
  } else if (type->isAggregate()) {
    for (size_t index = 0; index < type->fields.size(); ++index) shuffleInPlace(field(place, index), source);
  } else {
    assign(place, shuffle(place, source));
  }
}

void Emitter::stride(Value first, Value limit, Value step, llvm::function_ref<void(Value)> body) {
  const Value next = var(first);
  labelled(StmtKind::Loop, [&](uint32_t label) {
    const Value current = let(next);
    branch(current >= limit, [&] { leave(label); });
    assign(next, current + step);
    body(current);
  });
}

void Emitter::times(const Expr* count, llvm::function_ref<void(Value)> body) {
  repeat(count, [&](const Expr* counter) { body((*this)(counter)); });
}

}  // namespace toyc::lower

#include "gpu_lower/nodes/far_atomics.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

#include "gpu_lower/nodes/far_memory.h"
#include "ir/walk.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::AtomicOperation;
using toy::abi::NumberKind;

AtomicOperation operationOf(Intrinsic intrinsic) {
  using enum AtomicOperation;
  static const std::map<Intrinsic, AtomicOperation> kOperations = {
      {Intrinsic::AtomicAdd, Add},
      {Intrinsic::AtomicMinimum, Minimum},
      {Intrinsic::AtomicMaximum, Maximum},
      {Intrinsic::AtomicAnd, And},
      {Intrinsic::AtomicOr, Or},
      {Intrinsic::AtomicXor, Xor},
      {Intrinsic::AtomicExchange, Exchange},
      {Intrinsic::AtomicStore, Exchange},
      {Intrinsic::AtomicCompareExchange, CompareExchange},
      {Intrinsic::AtomicLoad, Load}};
  return kOperations.at(intrinsic);
}

NumberKind kindOf(const Type* type) {
  if (type->is(TypeKind::Real)) return NumberKind::Real;
  return type->isSigned ? NumberKind::Signed : NumberKind::Unsigned;
}

/// Returns the old value.
const Expr* callRuntimeFor(Emitter& build, const Stmt& atomic, const Expr* address) {
  const Type* place = atomic.operands[0]->type;
  const Type* type = place->is(TypeKind::Atomic) ? place->element : place;
  const int64_t bytes = layoutOf(type).size;
  const Type* word = build.types.integer(8 * bytes, false);
  const Type* bits = build.types.integer(64, false);
  const auto bitsOf = [&](size_t operand) -> const Expr* {
    if (operand == 0 || operand >= atomic.operands.size()) return build.zero(bits);
    const Value value = build(atomic.operands[operand]);
    return (type->is(TypeKind::Real) ? value.reinterpret(word) : value).to(bits);
  };
  const Type* byte = build.types.integer(8, false);
  const Value old = build(build.callRuntime(
      "toy_far_atomic", bits,
      {address, build.constant(static_cast<int64_t>(operationOf(atomic.intrinsic)), byte),
       build.constant(static_cast<int64_t>(kindOf(type)), byte), build.int32(bytes),
       bitsOf(atomic.operands.size() - 1), bitsOf(1), build.boolean(atomic.order == MemoryOrder::Relaxed)}));
  return type->is(TypeKind::Real) ? old.to(word).reinterpret(type) : old.to(type);
}

void guard(Emitter& build, Stmt& atomic) {
  atomic.operands[0] = build.bind(atomic.operands[0]);
  for (const Expr*& value : llvm::drop_begin(atomic.operands)) value = build.snapshot(value);
  const Expr* address = untyped(build, build.addressOf(atomic.operands[0]));
  const Expr* isFar = build.var(hasFarMemory(build));
  build.branch(isFar, [&] { build.assign(isFar, build.callRuntime("toy_is_far", isFar->type, {address})); });
  const Expr* old = atomic.variable != nullptr ? build.local(atomic.variable->type) : nullptr;
  const auto keep = [&](const Expr* value) {
    if (old != nullptr) build.assign(old, value);
  };
  build.branch(
      isFar, [&] { keep(callRuntimeFor(build, atomic, address)); },
      [&] {
        keep(build.atomic(atomic.intrinsic, atomic.order, atomic.operands,
                          old != nullptr ? old->type : nullptr));
      });
  if (old != nullptr) build.declare(atomic.variable, old);
}

bool mayBeFar(const Expr* place) {
  const Variable* root = rootVariable(place);
  return root == nullptr || root->isReference || root->isGlobal;
}

}  // namespace

void guardAtomics(Program& program) {
  FunctionSearch onDevice(program);
  for (Function* function : program.functions) {
    if (function->isKernel) onDevice.add(function);
  }
  onDevice.follow({});
  for (Function* function : std::vector(program.functions)) {
    if (onDevice.has(function)) continue;
    forEachBlock(function->body, [&](Block& block) {
      for (Stmt* stmt : std::exchange(block, {})) {
        Emitter build(program, stmt->span, &block);
        if (stmt->is(Intrinsic::Fence) && stmt->order != MemoryOrder::Relaxed)
          build.branch(hasFarMemory(build),
                       [&] { build.callRuntime("toy_far_fence", build.types.voidType(), {}); });
        isAtomic(*stmt) && mayBeFar(stmt->operands[0]) ? guard(build, *stmt) : block.push_back(stmt);
      }
    });
  }
}

}  // namespace toyc::lower

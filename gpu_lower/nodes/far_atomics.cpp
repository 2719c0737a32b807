#include "gpu_lower/nodes/far_atomics.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/nodes/far_memory.h"
#include "gpu_lower/scalar/passes.h"
#include "ir/walk.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::AtomicOperation;
using toy::abi::NumberKind;

/// The `text` of an operation that `deferAtomics` has marked.
constexpr std::string_view kDeferred = "deferred";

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

/// Returns the old value, unless the operation is deferred.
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
  Exprs arguments = {address, build.constant(static_cast<int64_t>(operationOf(atomic.intrinsic)), byte),
                     build.constant(static_cast<int64_t>(kindOf(type)), byte), build.int32(bytes),
                     bitsOf(atomic.operands.size() - 1)};
  if (atomic.text == kDeferred)
    return build.callRuntime("toy_defer_far_atomic", build.types.voidType(), arguments);
  llvm::append_values(arguments, bitsOf(1), build.boolean(atomic.order == MemoryOrder::Relaxed));
  const Value old = build(build.callRuntime("toy_far_atomic", bits, arguments));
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

bool onlyUpdates(const Stmt& atomic) {
  return atomic.variable == nullptr && operationOf(atomic.intrinsic) != AtomicOperation::Load &&
         operationOf(atomic.intrinsic) != AtomicOperation::CompareExchange;
}

}  // namespace

bool deferAtomics(Program& program, Stmt& parallel, EffectAnalysis& effects) {
  Block atomics;
  bool repeats = false;
  forEachStmt({&parallel}, [&](Stmt& stmt) {
    if (isAtomic(stmt)) atomics.push_back(&stmt);
    if (&stmt != &parallel &&
        (stmt.kind == StmtKind::For || stmt.kind == StmtKind::Loop || stmt.loop != nullptr))
      repeats |= anyStmt({&stmt}, isAtomic);
  });
  // Iterations have no order, but the operations of one do.
  const auto needsNoOrder = [&](const Stmt* atomic) {
    return onlyUpdates(*atomic) &&
           (atomic->order == MemoryOrder::Relaxed || (atomics.size() == 1 && !repeats));
  };
  if (atomics.empty() || !llvm::all_of(atomics, needsNoOrder)) return false;
  Substitution renamed;
  Block rest = clone(program, {&parallel}, renamed);
  forEachBlock(rest, [](Block& block) { std::erase_if(block, [](Stmt* stmt) { return isAtomic(*stmt); }); });
  const Effects others = effects.of(rest);
  if (others.has(kAtomics | kCommunicates | kTasksOrLocales)) return false;
  for (const Use& update : effects.of(atomics).uses) {
    const auto meets = [&](const Use& other) { return mayOverlap(other.location, update.location); };
    if (update.writes && llvm::any_of(others.uses, meets)) return false;
  }
  for (Stmt* atomic : atomics) atomic->text = kDeferred;
  return true;
}

void guardAtomics(Program& program) {
  const FunctionSearch onDevice = searchFromKernels(program);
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

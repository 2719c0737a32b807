#include "gpu_lower/schedule/privatize_atomics.h"

#include <limits>

#include "gpu_lower/kernel/mapping.h"
#include "gpu_lower/scalar/usage.h"
#include "gpu_lower/schedule/separate_arrays.h"
#include "gpu_lower/schedule/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Leaves room under the limit of 48 kB for a reduction's own arrays.
constexpr int64_t kSharedBytes = int64_t{42} << 10;
constexpr int64_t kFewestIterations = int64_t{1} << 15;

/// The value that `operation` leaves any other unchanged by, or null if it cannot be regrouped.
const Expr* identityOf(Emitter& build, Intrinsic operation, const Type* type) {
  if (!type->isNumber() || type->bits < 32) return nullptr;
  if (type->is(TypeKind::Real)) return operation == Intrinsic::AtomicAdd ? build.real(-0.0, type) : nullptr;
  const auto greatest = static_cast<int64_t>(std::numeric_limits<uint64_t>::max() >>
                                             (64 - type->bits + (type->isSigned ? 1 : 0)));
  if (operation == Intrinsic::AtomicMinimum) return build.constant(greatest, type);
  if (operation == Intrinsic::AtomicMaximum) return build.constant(~greatest, type);
  if (operation == Intrinsic::AtomicAnd) return build.constant(-1, type);
  const bool startsAtZero = operation == Intrinsic::AtomicAdd || operation == Intrinsic::AtomicOr ||
                            operation == Intrinsic::AtomicXor;
  return startsAtZero ? build.constant(0, type) : nullptr;
}

/// The statements that update the buffer, if they are all that use it and do the same operation.
std::vector<Stmt*> findUpdates(const Draft& draft, const Buffer& buffer) {
  std::vector<Stmt*> updates;
  forEachStmt(draft.body(), [&](Stmt& stmt) {
    if (isAtomic(stmt) && stmt.variable == nullptr && draft.resolve(stmt.operands[0]).buffer == &buffer &&
        (updates.empty() || updates.front()->intrinsic == stmt.intrinsic))
      updates.push_back(&stmt);
  });
  size_t accesses = 0;
  forEachExpr(Block{&draft.parallel},
              [&](const Expr* expr) { accesses += draft.resolve(expr).buffer == &buffer ? 1 : 0; });
  if (accesses != updates.size() || !isPrivateToItsAccesses(buffer)) updates.clear();
  return updates;
}

/// Whether the loop may rely on an atomic being seen by another thread before the kernel ends.
bool synchronizes(const Draft& draft) {
  return anyStmt({&draft.parallel}, [](const Stmt& stmt) {
    return stmt.is(Intrinsic::Fence) || (stmt.kind == StmtKind::Call && !stmt.function->isPure);
  });
}

}  // namespace

size_t privatizeAtomics(Draft& draft) {
  if (synchronizes(draft)) return 0;
  Block flush;
  Emitter setup(draft.program(), draft.parallel.span, &draft.parallel.blocks[kSetup]);
  Emitter teardown(draft.program(), draft.parallel.span, &flush);
  Value bytes = setup.int64(0);
  size_t count = 0;
  for (const Buffer& buffer : draft.offload.footprint.buffers) {
    const std::vector<Stmt*> updates = findUpdates(draft, buffer);
    if (updates.empty()) continue;
    const Intrinsic operation = updates.front()->intrinsic;
    const Type* type = updates.front()->operands[1]->type;
    const Expr* identity = identityOf(setup, operation, type);
    if (identity == nullptr) continue;

    ++count;
    const Value size = draft.launch().pin(setup(buffer.end) - buffer.begin);
    const Value copy = setup.region(Op::DynamicShared, type, bytes);
    bytes = draft.launch().pin(bytes + (((size * (type->bits / 8)) + 7) & -8));
    setup.stride(setup.thread(), size.narrow(), setup.blockSize(),
                 [&](Value position) { setup.assign(copy[position], identity); });
    for (Stmt* update : updates)
      update->operands[0] = copy[setup(draft.resolve(update->operands[0]).offset) - buffer.begin];
    teardown.stride(teardown.thread(), size.narrow(), teardown.blockSize(), [&](Value position) {
      const Value value = teardown.let(copy[position]);
      const Type* bits = teardown.types.integer(type->bits);
      teardown.branch(!value.reinterpret(bits).equals(teardown(identity).reinterpret(bits)), [&] {
        teardown.intrinsic(operation, {bufferElement(teardown, buffer, position + buffer.begin), value});
      });
    });
  }
  if (count == 0) return 0;

  setup.barrier();
  teardown.block = &draft.parallel.blocks[kTeardown];
  teardown.barrier();
  teardown.append(flush);
  draft.version.sharedBytes = bytes;
  draft.require((bytes <= kSharedBytes) &
                (countIterations(draft.launch(), draft.parallel) >= (bytes * 8).max(kFewestIterations)));
  return count;
}

}  // namespace toyc::lower

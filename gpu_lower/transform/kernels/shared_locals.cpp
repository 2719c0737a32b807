#include "gpu_lower/transform/kernels/shared_locals.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Whether the body only picks single numbers from the array that `stmt` declares, some at varying positions.
bool isPickedFrom(const Block& body, const Stmt& stmt, const Usages& usages) {
  const Variable* array = stmt.variable;
  if (stmt.kind != StmtKind::Declare || array->isReference || !array->type->isFixedArray() ||
      array->type->rank != 1 || !array->type->element->isNumber() || usages.lookup(array).isBound ||
      usages.lookup(array).isShared || (!stmt.operands.empty() && !stmt.operands[0]->isConstant()))
    return false;
  int otherUses = 0;
  bool varies = false;
  forEachExpr(body, [&](const Expr* expr) {
    const bool picks = expr->op == Op::Element && (*expr)[0]->variable == array;
    otherUses += (expr->variable == array ? 1 : 0) - (picks ? 1 : 0);
    varies |= picks && !(*expr)[1]->isConstant();
  });
  return varies && otherUses == 0;
}

Value takeSharedMemory(Draft& draft, Emitter& build, const Type* element, Value count) {
  const Value start =
      (build(draft.sharedBytes != nullptr ? draft.sharedBytes : build.constant(0)) + (kWidestAccess - 1)) &
      -kWidestAccess;
  draft.sharedBytes = draft.launch().pin(start + (count * layoutOf(element).size));
  return build.region(Op::DynamicShared, element, start);
}

}  // namespace

void placeLaunchSizedSharedArrays(Draft& draft) {
  Emitter build(draft.program(), draft.parallel.span);
  for (Stmt* stmt : std::exchange(draft.body(), {})) {
    build.block = &draft.body();
    if (stmt->is(Intrinsic::SharedArray) && !stmt->operands[1]->isConstant()) {
      build.declare(stmt->variable,
                    takeSharedMemory(draft, build, stmt->variable->type->element, build(stmt->operands[1])));
    } else {
      draft.body().push_back(stmt);
    }
  }
}

size_t moveLocalArraysToShared(Draft& draft, int threads, int64_t bytes) {
  Emitter build(draft.program(), draft.parallel.span);
  const Block body = draft.body();
  const Usages usages = findUsages(body);
  size_t count = 0;
  draft.body() = build.collect([&] {
    for (Stmt* stmt : body) {
      if (!isPickedFrom(body, *stmt, usages) || layoutOf(stmt->variable->type).size > bytes) {
        build.append(Block{stmt});
        continue;
      }
      const Type* type = stmt->variable->type;
      const Value all =
          takeSharedMemory(draft, build, type->element, build.int64(type->fixedSize() * threads));
      const auto elementAt = [&](Value position) {
        return all[(position.narrow() * threads) + build.thread()];
      };
      if (!stmt->operands.empty())
        build.times(build.int32(type->fixedSize()),
                    [&](Value position) { build.assign(elementAt(position), build.zero(type->element)); });
      rewrite(build.program, body, [&](const Expr* expr) -> const Expr* {
        return expr->op == Op::Element && (*expr)[0]->variable == stmt->variable
                   ? elementAt(build((*expr)[1]))
                   : expr;
      });
      bytes -= layoutOf(type).size;
      ++count;
    }
  });
  return count;
}

bool updatesLocalArraysOften(const Draft& draft) {
  const auto stores = [](const Stmt& stmt) {
    const Expr* place = stmt.kind == StmtKind::Assign ? stmt.operands[0] : nullptr;
    return place != nullptr && place->op == Op::Element && rootVariable(place) != nullptr &&
           !(*place)[1]->isConstant();
  };
  const auto repeatsStore = [&](const Stmt& loop) { return isLoop(loop) && anyStmt(loop.blocks[0], stores); };
  return anyStmt(draft.body(),
                 [&](const Stmt& loop) { return isLoop(loop) && anyStmt(loop.blocks[0], repeatsStore); });
}

}  // namespace toyc::lower

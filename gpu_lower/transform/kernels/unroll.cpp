#include "gpu_lower/transform/kernels/unroll.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kMostSteps = 7;
constexpr size_t kUnrolledSize = 400;
/// For a loop whose counter picks from a tuple or a local array, which stays in registers only if every
/// position is a constant.
constexpr int64_t kMostPickingSteps = 32;
constexpr size_t kUnrolledPickingSize = 1500;

using Variables = llvm::DenseSet<const Variable*>;

bool picks(const Expr* expr) {
  return (expr->op == Op::Component || expr->op == Op::Element) && !anyExpr((*expr)[0], isLoad) &&
         !isLiteral(expr->operands.back());
}

/// The local arrays that a loop picks from which will not be unrolled.
Variables findArraysInMemory(const Block& body) {
  Variables found;
  forEachStmt(body, [&](const Stmt& loop) {
    const auto isLong = [](const Stmt& stmt) {
      return isLoop(stmt) && (stmt.operands.empty() || !stmt.operands[0]->isConstant());
    };
    if (loop.kind != StmtKind::For || !anyStmt(loop.blocks[0], isLong)) return;
    for (const Stmt* stmt : loop.blocks[0]) {
      if (stmt->kind == StmtKind::Assign && picks(stmt->operands[0]))
        found.insert(rootVariable(stmt->operands[0]));
    }
  });
  return found;
}

bool picksByCounter(const Stmt& loop, const Variables& inMemory) {
  llvm::DenseSet<const Variable*> known = {loop.variable};
  const auto isKnown = [&](const Expr* root) {
    return !anyExpr(root, [&](const Expr* expr) {
      return isLoad(expr) || (expr->op == Op::Variable && !known.contains(expr->variable));
    });
  };
  forEachStmt(loop.blocks[0], [&](const Stmt& stmt) {
    if (isTimelessConstant(stmt) && isKnown(stmt.operands[0])) known.insert(stmt.variable);
  });
  return anyExpr(loop.blocks[0], [&](const Expr* expr) {
    return picks(expr) && !inMemory.contains((*expr)[0]->variable) &&
           llvm::all_of(llvm::drop_begin(expr->operands), isKnown);
  });
}

bool isShort(const Stmt& stmt, const Variables& inMemory) {
  if (stmt.kind != StmtKind::For || !stmt.operands[0]->isConstant()) return false;
  const int64_t steps = stmt.operands[0]->integer;
  const Block& body = stmt.blocks[0];
  if (steps < 0 || steps > kMostPickingSteps || breaksOut(body) || anyStmt(body, isLoop)) return false;
  const size_t size = static_cast<size_t>(steps) * estimateSize(body);
  return (steps <= kMostSteps && size <= kUnrolledSize) ||
         (size <= kUnrolledPickingSize && picksByCounter(stmt, inMemory));
}

}  // namespace

void markUnrolling(const Block& code) {
  constexpr size_t kLargestStep = 110;
  // LLVM unrolls a loop of constant length by itself, unless the math library makes its step look large.
  const auto isCall = [](const Stmt& stmt) { return stmt.kind == StmtKind::Call; };
  const auto isObstacle = [](const Stmt& stmt) {
    return isLoop(stmt) || stmt.kind == StmtKind::Check || stmt.is(Intrinsic::Barrier);
  };
  forEachStmt(code, [&](Stmt& stmt) {
    if (stmt.kind == StmtKind::For && stmt.unrolling == 0 &&
        (!stmt.operands[0]->isConstant() ||
         (stmt.operands[0]->integer > kMostSteps && anyStmt(stmt.blocks[0], isCall))) &&
        !anyStmt(stmt.blocks[0], isObstacle) && estimateSize(stmt.blocks[0]) <= kLargestStep)
      stmt.unrolling = 4;
  });
}

size_t unrollShortLoops(Draft& draft) {
  Builder build(draft.program());
  const Variables inMemory = findArraysInMemory(draft.body());
  size_t count = 0;
  forEachBlock(draft.body(), [&](Block& block) {
    block = build.collect([&] {
      for (Stmt* stmt : block) {
        if (!isShort(*stmt, inMemory)) {
          build.block->push_back(stmt);
          continue;
        }
        ++count;
        for (int64_t step = 0; step < stmt->operands[0]->integer; ++step) {
          Substitution counter;
          counter[stmt->variable] = build.constant(step, stmt->variable->type);
          build.append(clone(draft.program(), stmt->blocks[0], counter));
        }
      }
    });
  });
  return count;
}

}  // namespace toyc::lower

#include "gpu_lower/transform/kernels/unroll.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/inline.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kMostSteps = 7;
constexpr size_t kUnrolledSize = 400;
/// A loop over a cell and its two neighbours is worth more, since its steps differ at the borders and the
/// centre.
constexpr int64_t kStepsOfWindow = 3;
/// For a loop whose counter picks from a tuple or a local array, which stays in registers only if every
/// position is a constant.
constexpr int64_t kMostPickingSteps = 32;
constexpr size_t kUnrolledPickingSize = 1500;
constexpr size_t kUnrolledTriangleSize = 4000;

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

/// Of the picks in a loop from arrays that may stay in registers: whether each is at a position that the
/// counters decide.
std::vector<bool> findPicks(Stmt& loop, const Variables& inMemory) {
  llvm::DenseSet<const Variable*> known;
  const auto isKnown = [&](const Expr* root) {
    return !anyExpr(root, [&](const Expr* expr) {
      return isLoad(expr) || (expr->op == Op::Variable && !known.contains(expr->variable));
    });
  };
  forEachStmt({&loop}, [&](const Stmt& stmt) {
    if ((stmt.kind == StmtKind::For || isTimelessConstant(stmt)) && isKnown(stmt.operands[0]))
      known.insert(stmt.variable);
  });
  std::vector<bool> found;
  forEachExpr(loop.blocks[0], [&](const Expr* expr) {
    if (picks(expr) && !inMemory.contains((*expr)[0]->variable))
      found.push_back(llvm::all_of(llvm::drop_begin(expr->operands), isKnown));
  });
  return found;
}

/// A loop around one whose length depends on its counter alone, as in a sort of a few values.
bool isShortTriangle(Program& program, Stmt& stmt) {
  if (stmt.kind != StmtKind::For || !stmt.operands[0]->isConstant() || breaksOut(stmt.blocks[0]) ||
      stmt.operands[0]->integer < 1 || stmt.operands[0]->integer > kMostPickingSteps)
    return false;
  Block inner;
  forEachStmt(stmt.blocks[0], [&](Stmt& other) {
    if (isLoop(other)) inner.push_back(&other);
  });
  if (inner.size() != 1 || inner[0]->kind != StmtKind::For || inner[0]->operands[0]->isConstant() ||
      breaksOut(inner[0]->blocks[0]))
    return false;
  const std::optional<Bounds> bounds = AffineAnalysis(program, stmt).boundsOfCount(inner[0]->variable);
  if (!bounds || !bounds->greatest->isConstant() || !bounds->least->isConstant() ||
      bounds->greatest->integer > kMostPickingSteps)
    return false;
  const int64_t steps = stmt.operands[0]->integer *
                        (std::max<int64_t>(bounds->least->integer, 0) + bounds->greatest->integer) / 2;
  const std::vector<bool> picked = findPicks(stmt, Variables());
  return !picked.empty() && !llvm::is_contained(picked, false) &&
         static_cast<size_t>(steps) * estimateSize(stmt.blocks[0]) <= kUnrolledTriangleSize;
}

size_t unrollWhere(Draft& draft, llvm::function_ref<bool(Stmt&)> suits) {
  size_t count = 0;
  forEachBlock(draft.body(), [&](Block& block) {
    for (Stmt* stmt : std::exchange(block, {})) {
      const bool unrolls = suits(*stmt);
      count += unrolls ? 1 : 0;
      llvm::append_range(block, unrolls ? writeOut(draft.program(), *stmt) : Block{stmt});
    }
  });
  return count;
}

bool isShort(Stmt& stmt, const Variables& inMemory) {
  if (stmt.kind != StmtKind::For || !stmt.operands[0]->isConstant()) return false;
  const int64_t steps = stmt.operands[0]->integer;
  const Block& body = stmt.blocks[0];
  if (steps < 0 || steps > kMostPickingSteps || breaksOut(body) || anyStmt(body, isLoop)) return false;
  const size_t size = static_cast<size_t>(steps) * estimateSize(body);
  return (steps <= kMostSteps && size <= (steps <= kStepsOfWindow ? kUnrolledPickingSize : kUnrolledSize)) ||
         (size <= kUnrolledPickingSize && llvm::is_contained(findPicks(stmt, inMemory), true));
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
  const size_t triangles =
      unrollWhere(draft, [&](Stmt& stmt) { return isShortTriangle(draft.program(), stmt); });
  if (triangles != 0) draft.simplify();
  const Variables inMemory = findArraysInMemory(draft.body());
  return triangles + unrollWhere(draft, [&](Stmt& stmt) { return isShort(stmt, inMemory); });
}

}  // namespace toyc::lower

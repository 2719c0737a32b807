#include "gpu_lower/plan/cost.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/variation.h"

namespace toyc::lower {

using namespace ir;

int64_t carriedBytes(const Stmt& loop) {
  int64_t bytes = 0;
  for (const Variable* variable : assignedOutside(loop.blocks[0])) bytes += layoutOf(variable->type).size;
  return bytes;
}

int64_t liveBytes(const Draft& draft, const Block& block) {
  Variation::Masks seeds;
  for (const Variable* index : draft.parallel.loop->indices) seeds[index] = 1;
  const Variation variation(block, std::move(seeds));
  int64_t most = 0;
  forEachStmt(block, [&](Stmt& stmt) {
    if (!isLoop(stmt)) return;
    int64_t bytes = 0;
    for (Variable* variable : freeVariables({&stmt})) {
      const bool isOwn = !variable->isConstant || variation.of(draft.launch().host.use(variable)) != 0;
      bytes += isOwn ? layoutOf(variable->type).size : 0;
    }
    most = std::max(most, bytes);
  });
  return most;
}

bool isHeavy(const Block& body) {
  constexpr size_t kHeavySize = 400;
  return anyStmt(body, isLoop) || estimateSize(body) > kHeavySize;
}

bool hasLightTotals(const std::vector<Reduction>& reductions) {
  constexpr int64_t kMostBytes = 32;
  int64_t bytes = 0;
  return llvm::all_of(reductions, [&](const Reduction& reduction) {
    const Type* type = reduction.variable->type;
    return isPlainData(type) && (bytes += layoutOf(type).size) <= kMostBytes;
  });
}

bool hasCountsFromData(const Draft& draft) {
  llvm::DenseSet<const Variable*> loaded;
  const auto isLoaded = [&](const Expr* expr) { return isLoad(expr) || loaded.contains(expr->variable); };
  return anyStmt(draft.body(), [&](const Stmt& stmt) {
    if (stmt.operands.empty() || !anyExpr(stmt.operands[0], isLoaded)) return false;
    if (stmt.kind == StmtKind::Declare) loaded.insert(stmt.variable);
    return stmt.kind == StmtKind::For;
  });
}

bool gathersRecords(const Draft& draft) {
  constexpr size_t kLargestBody = 200;
  AffineAnalysis analysis(draft.program(), draft.parallel);
  const auto isGathered = [&](const Expr* expr) {
    const BufferAccess access = draft.resolve(expr);
    if (!access || layoutOf(expr->type).size <= kWidestAccess) return false;
    return !analysis.analyze(access.offset) && !analysis.bounds(access.offset);
  };
  return draft.rank() == 1 && estimateSize(draft.body()) <= kLargestBody &&
         llvm::any_of(draft.body(), [&](const Stmt* stmt) {
           return stmt->kind == StmtKind::For && !anyStmt(stmt->blocks[0], isLoop) &&
                  anyExpr(stmt->blocks[0], isGathered);
         });
}

Value sizeClassOf(const Draft& draft) {
  constexpr size_t kMostCounts = 8;
  AffineAnalysis analysis(draft.program(), draft.parallel);
  Exprs counts = draft.parallel.operands;
  forEachStmt(draft.body(), [&](const Stmt& stmt) {
    if (!isLoop(stmt)) return;
    for (const Expr* count : stmt.operands) counts.push_back(draft.atLaunch(analysis, count));
  });
  llvm::erase_if(counts, [](const Expr* count) { return count == nullptr || count->isConstant(); });
  Emitter& host = draft.launch().host;
  Value key = host.int64(0);
  for (const Expr* count : llvm::ArrayRef(counts).take_front(kMostCounts))
    key = (key << 7) + host(count).wide().max(1).min(kInt32Max).ceilLog2();
  return draft.launch().pin(key);
}

}  // namespace toyc::lower

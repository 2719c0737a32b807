#include "gpu_lower/transform/kernels/row_updates.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kMostShuffledBytes = 32;
constexpr int64_t kShortestRow = 4;

bool isUpdate(const Stmt& stmt) {
  return isAtomic(stmt) && stmt.variable == nullptr && stmt.order == MemoryOrder::Relaxed;
}

/// Whether the statements may run in any order, on any thread.
bool onlyUpdates(const Block& block) {
  return llvm::all_of(block, [](Stmt* stmt) {
    if (!isUpdate(*stmt)) {
      return stmt->variable != nullptr && stmt->blocks.empty() && onlyComputes({stmt}) &&
             !anyExpr(Block{stmt}, [](const Expr* expr) { return isLoad(expr) && !isReadOnly(expr); });
    }
    return rootVariable(stmt->operands[0]) == nullptr &&
           !anyExpr(stmt->operands.back(),
                    [](const Expr* expr) { return isLoad(expr) && !isReadOnly(expr); });
  });
}

}  // namespace

void shareRowUpdates(Draft& draft, Emitter& build, Block& effects) {
  const auto place = llvm::find_if(effects, [](const Stmt* stmt) { return isLoop(*stmt); });
  if (place == effects.end() || (*place)->kind != StmtKind::For ||
      !draft.launch().isInvariant((*place)->operands[0]))
    return;
  const Block earlier(effects.begin(), place);
  Stmt& loop = *cloneLoop(build.program, **place);
  AffineAnalysis analysis(build.program, loop);
  Assumptions checks(build.program, loop.span);
  hoistChecks(build, loop.blocks[0], analysis, checks, Daring::Careful);
  if (!onlyUpdates(earlier) || !onlyUpdates(loop.blocks[0]) || !anyStmt(loop.blocks[0], isUpdate)) return;

  // What the setup declares is the same in every lane, or is the thread's own.
  const Changes setup(draft.parallel.blocks[kSetup]);
  std::vector<Variable*> own = freeVariables({&loop});
  llvm::erase_if(own, [&](const Variable* variable) {
    return draft.launch().owns(variable) || (variable->isConstant && setup.declares(variable));
  });
  int64_t bytes = 0;
  for (const Variable* variable : own) bytes += layoutOf(variable->type).size;
  const Changes before(earlier);
  const auto isLate = [&](const Variable* variable) { return before.declares(variable); };
  if (bytes > kMostShuffledBytes || llvm::any_of(freeVariables({*place}), isLate)) return;

  const Value count = build(loop.operands[0]).wide();
  const Value bits = draft.launch().pin(count.max(1).min(kWarpSize).ceilLog2().narrow());
  const size_t last = draft.rank() - 1;
  const Value isWhole = (build(draft.index(last)).narrow() | (kWarpSize - 1)) < draft.count(last).narrow();
  const Value isShared = build.let(
      build.allLanes(isWhole & (count >= kShortestRow) & (count <= kNarrowCount) & checks.emit(build)));
  build.branch(isShared, [&] {
    const Value width = build.int32(1) << bits;
    build.stride(build.lane() >> bits, build.int32(kWarpSize), build.int32(kWarpSize) >> bits,
                 [&](Value source) {
                   Substitution renamed;
                   for (Variable* variable : own)
                     renamed[variable] = build.shuffle(build.use(variable), source);
                   build.stride(build.lane() & (width - 1), count.narrow(), width, [&](Value column) {
                     renamed[loop.variable] = column.to(loop.variable->type);
                     build.append(clone(build.program, loop.blocks[0], renamed));
                   });
                 });
  });
  *place = build.collect([&] { build.branch(!isShared, [&] { build.append(Block{*place}); }); }).front();
}

}  // namespace toyc::lower

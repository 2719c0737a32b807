#include "gpu_lower/transform/kernels/planes.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/kernels/split_body.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kFarthest = 16;
constexpr int64_t kMostHeldBytes = 128;

/// Loads of the same place in several planes.
struct Column {
  const Expr* first = nullptr;
  Affine offset;
  /// Each load, and how many planes it is ahead of the first.
  std::vector<std::pair<const Expr*, int64_t>> loads;
  int64_t lowest = 0;
  int64_t highest = 0;

  bool isKept() const { return lowest != highest && isReadOnly(first); }
};

std::vector<Column> findColumns(const Draft& draft, const Block& computation) {
  Stmt parallel = withBody(draft.parallel, computation);
  AffineAnalysis analysis(draft.program(), parallel);
  std::vector<Column> columns;
  for (const Access& access : describeNest(parallel, analysis).accesses) {
    const std::optional<Affine>& offset = access.positions.front();
    if (!access.reads || !draft.resolve(access.element) || !access.guards.empty() || !offset ||
        !offset->narrowings.empty() || offset->coefficient(draft.index(0)).isZero())
      continue;
    const auto absorbs = [&](Column& column) {
      const Affine gap = *offset - column.offset;
      if (draft.resolve(column.first).buffer != draft.resolve(access.element).buffer || !gap.isInvariant())
        return false;
      const int64_t planes = gap.offset.dividedExactlyBy(offset->coefficient(draft.index(0)))
                                 .value_or(kFarthest)
                                 .constant()
                                 .value_or(kFarthest);
      if (planes <= -kFarthest || planes >= kFarthest) return false;
      column.loads.emplace_back(access.element, planes);
      column.lowest = std::min(column.lowest, planes);
      column.highest = std::max(column.highest, planes);
      return true;
    };
    if (llvm::none_of(columns, absorbs)) columns.push_back({access.element, *offset, {{access.element, 0}}});
  }

  return columns;
}

/// Jamming runs a statement that is the same in all its copies once, which only plain stores can bear.
bool onlyComputesAndStores(const Block& body) {
  const auto isOther = [](const Stmt& stmt) {
    return isLoop(stmt) || stmt.kind == StmtKind::Break || stmt.kind == StmtKind::Intrinsic ||
           (stmt.kind == StmtKind::Declare && stmt.variable->isReference);
  };
  return !mayFail(body) && !anyStmt(body, isOther) && assignedOutside(body).empty();
}

}  // namespace

size_t streamPlanes(Draft& draft, const Expr* length) {
  if (!onlyComputesAndStores(draft.body())) return 0;
  const SplitBody body = splitBody(draft, draft.body());
  const std::vector<Column> columns = findColumns(draft, body.computation);
  int64_t heldBytes = 0;
  size_t saved = 0;
  for (const Column& column : columns) {
    if (!column.isKept()) continue;
    heldBytes += (column.highest - column.lowest + 1) * layoutOf(column.first->type).size;
    saved += column.loads.size() - 1;
  }
  if (saved == 0 || heldBytes > kMostHeldBytes) return 0;

  Emitter build(draft.program(), draft.parallel.span);
  const Value count = draft.count(0);
  Variable* piece = build.makeCounter();
  Variable* plane = std::exchange(draft.parallel.loop->indices[0], piece);
  draft.parallel.operands[0] = draft.launch().pin(count.divideUp(length));
  draft.require(count <= kNarrowCount);
  const auto load = [&](const Column& column, Value at, int64_t ahead) {
    const Expr* offset = substitute(build.program, column.offset.toExpr(build), {{plane, at + ahead}});
    return bufferElement(build, *draft.resolve(column.first).buffer, offset,
                         static_cast<unsigned>(column.first->integer));
  };
  draft.body() = build.collect([&] {
    const Value start = build.let(build(piece) * length);
    // A window has a variable for each plane from the lowest.
    std::vector<std::vector<Value>> windows;
    for (const Column& column : columns) {
      std::vector<Value>& window = windows.emplace_back();
      for (int64_t ahead = column.lowest; column.isKept() && ahead < column.highest; ++ahead)
        window.push_back(build.var(load(column, start, ahead)));
    }
    build
        .repeat(build.let((count - start).min(length).narrow()),
                [&](const Expr* step) {
                  build.declare(plane, start + step);
                  for (const auto& [column, window] : llvm::zip(columns, windows)) {
                    const auto leadsFurther = [&](const Column& other) {
                      return other.highest > column.highest &&
                             draft.resolve(other.first).buffer == draft.resolve(column.first).buffer;
                    };
                    if (llvm::none_of(columns, leadsFurther))
                      build.intrinsic(ir::Intrinsic::Prefetch,
                                      {build.addressOf(load(column, build(plane), column.highest + 1))});
                    if (!column.isKept()) continue;
                    window.push_back(build.let(load(column, build(plane), column.highest)));
                    for (const auto& [element, ahead] : column.loads)
                      replaceReads(build.program, body.computation, element, window[ahead - column.lowest]);
                  }
                  build.append(body.computation);
                  build.append(body.effects);
                  for (const std::vector<Value>& window : windows) {
                    for (size_t older = 0; older + 1 < window.size(); ++older)
                      build.assign(window[older], window[older + 1]);
                  }
                })
        ->unrolling = 1;
  });
  return saved;
}

}  // namespace toyc::lower

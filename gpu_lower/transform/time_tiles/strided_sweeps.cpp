#include "gpu_lower/transform/time_tiles/strided_sweeps.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kStride = 2;

bool skipsAlong(const Nest& loop, int axis) {
  bool stores = false;
  for (const Access& access : loop.accesses) {
    if (access.subscripts.empty()) return false;
    for (const Subscript& subscript : access.subscripts) {
      if (subscript.axis != axis) continue;
      if (subscript.stride != kStride) return false;
      stores |= access.writes;
    }
  }
  return stores;
}

bool fill(Emitter& build, const Nest& loop) {
  Stmt& stmt = *loop.stmt;
  llvm::SmallVector<Variable*> cells(stmt.operands.size());
  for (const auto& [axis, cell] : llvm::enumerate(cells))
    cell = skipsAlong(loop, static_cast<int>(axis)) ? build.makeCounter() : nullptr;
  if (llvm::all_of(cells, [](const Variable* cell) { return cell == nullptr; })) return false;
  Block& body = stmt.blocks[kBody];
  for (const Access& access : loop.accesses) {
    Exprs positions;
    for (const auto& [subscript, position] :
         llvm::zip(access.subscripts, llvm::drop_begin(access.element->operands))) {
      Variable* cell = subscript.axis != Subscript::kNoAxis ? cells[subscript.axis] : nullptr;
      positions.push_back(cell != nullptr ? build(cell) + subscript.offset.toExpr(build) : position);
    }
    const Expr* element = build.element(build.use(access.array), positions);
    rewrite(build.program, body,
            [&](const Expr* expr) { return equal(expr, access.element) ? element : expr; });
  }
  body = build.collect([&] {
    Exprs areOwn;
    for (const auto& [cell, index] : llvm::zip(cells, stmt.loop->indices)) {
      if (cell == nullptr) continue;
      build.declare(std::exchange(index, cell), build(cell) >> 1);
      areOwn.push_back((build(cell) & 1).equals(0));
    }
    build.branch(build.all(areOwn), [&] { build.append(body); });
  });
  for (const auto& [cell, count, known] : llvm::zip(cells, stmt.operands, loop.counts)) {
    if (cell != nullptr) count = ((known * kStride) - 1).toExpr(build);
  }
  return true;
}

}  // namespace

bool fillStrides(Region& region) {
  Emitter build(region.build.program, region.build.span);
  bool changed = false;
  for (const Nest& step : region.steps())
    changed |= step.isSimpleLoop() && !step.mayFail && step.stmt->loop->reductions.empty() &&
               region.assumeLaunches(step) && fill(build, step);
  if (changed) region.update();
  return changed;
}

bool mayHaveStrides(const Block& block) {
  const auto isStride = [](const Expr* expr) {
    return expr->op == Op::Field && (*expr)[0]->type->is(TypeKind::Range) && expr->integer == kRangeStride;
  };
  return anyExpr(block, isStride) || anyStmt(block, [](const Stmt& stmt) {
           return stmt.loop != nullptr && anyExpr(stmt.blocks[kBody], [](const Expr* expr) {
                    return (expr->op == Op::Multiply &&
                            ((*expr)[0]->isConstant(kStride) || (*expr)[1]->isConstant(kStride))) ||
                           (isHeapElement(expr) && (*expr)[0]->type->storage == Storage::StridedSlice);
                  });
         });
}

}  // namespace toyc::lower

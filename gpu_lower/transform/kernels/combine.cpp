#include "gpu_lower/transform/kernels/combine.h"

#include <llvm/ADT/STLExtras.h>

namespace toyc::lower {

using namespace ir;

Value partialResults(Emitter& build, const Reductions& reductions) {
  Exprs variables;
  for (const Reduction& reduction : reductions) variables.push_back(build.use(reduction.variable));
  return build(build.tuple(std::move(variables)));
}

void combineInto(Emitter& build, const Reductions& reductions, Value other) {
  for (const auto [index, reduction] : llvm::enumerate(reductions)) {
    const Expr* own = build.use(reduction.variable);
    build.assign(own, build.call(reduction.combine, {own, other.field(index)}));
  }
}

void combineLanes(Emitter& build, const Reductions& reductions, Value count) {
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    build.branch(count > distance, [&] {
      combineInto(build, reductions,
                  build.shuffle(partialResults(build, reductions), build.lane() ^ distance));
    });
  }
}

void combineWarps(Emitter& build, const Reductions& reductions, Value warps, Value slots) {
  build.branch(build.lane().equals(0),
               [&] { build.assign(slots[build.warp()], partialResults(build, reductions)); });
  build.barrier();
  const Value theirs =
      build.let(slots[(build.warp() & (build.int32(0) - warps)) + (build.lane() & (warps - 1))]);
  for (const auto [index, reduction] : llvm::enumerate(reductions))
    build.assign(build(reduction.variable), theirs.field(index));
  combineLanes(build, reductions, warps);
}

void deliverTotals(Emitter& build, const Reductions& reductions, Value totals) {
  for (const auto [index, reduction] : llvm::enumerate(reductions))
    build.assign(reduction.target, build.call(reduction.combine, {reduction.target, totals.field(index)}));
}

}  // namespace toyc::lower

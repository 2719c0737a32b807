#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/fusion/tiles/tile.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// An interior tile's rows go through shared memory, so that neighbouring threads store neighbouring cells.
void store(Tile& tile, size_t array, const Exprs& values) {
  Builder& build = tile.build;
  const size_t last = tile.stencil.rank - 1;
  const Tile::Axis& axis = tile.axes[last];
  const int64_t width = tile.shape.brick[last];
  const size_t batch = tile.stagingRows(values[0]->type) / width * width;
  for (const auto& [index, cell] : llvm::enumerate(tile.cells)) {
    const Expr* column = tile.coordinate(last, cell[last]);
    const Expr* value = values[index];
    if (tile.launch.isInterior) {
      if (index % batch == 0) tile.stage(llvm::ArrayRef(values).drop_front(index).take_front(batch));
      const Expr* place = build.add(axis.lane, build.constant(cell[last] * tile.shape.threads[last]));
      const Expr* row = build.add(build.binary(Op::Remainder, place, build.constant(width)),
                                  build.constant(static_cast<int64_t>(index % batch) - cell[last]));
      value = tile.staged(value->type, row,
                          build.subtract(build.binary(Op::Divide, place, build.constant(width)), axis.lane));
      column = build.add(axis.tileStart, place);
    }
    const Expr* isStored = tile.isStored(array, last, column);
    for (size_t dimension = 0; dimension < last; ++dimension)
      isStored = build.binary(Op::And, isStored,
                              tile.isStored(array, dimension, tile.coordinate(dimension, cell[dimension])));
    Exprs positions = tile.positionsOf(array, cell);
    positions[last] = build.subtract(column, tile.launch.arrays[array].origin[last]);
    build.branch(isStored,
                 [&] { build.assign(build.element(tile.launch.arrays[array].target, positions), value); });
  }
}

void runStep(Tile& tile, const std::vector<Exprs>& values, const Expr* isLast) {
  for (const auto& [index, sweep] : llvm::enumerate(tile.stencil.sweeps)) {
    if (tile.launch.isInterior && sweep.isBorder()) continue;
    tile.runSweep(index, 0, tile.build.boolean(true),
                  [&](size_t array, int64_t) -> const Exprs& { return values[array]; });
    // Storing it now, and not after the loop, frees its registers as the next sweep consumes it.
    for (size_t array = 0; array < values.size(); ++array) {
      if (tile.stencil.arrays[array].kind == GridArray::Rewritten && sweep.writes(array))
        tile.build.branch(isLast, [&] { store(tile, array, values[array]); });
    }
  }
}

}  // namespace

void appendResidentTiles(Tile tile) {
  Builder& build = tile.build;
  const Expr* steps = build.snapshot(build.convert(tile.launch.steps, build.types.integer(32)));
  const Expr* never = build.constant(-1, steps->type);
  const Expr* lastStep =
      build.snapshot(build.conditional(tile.launch.isLast, build.add(steps, never), never));
  tile.appendLoop(1, [&] {
    std::vector<Exprs> values(tile.stencil.arrays.size());
    for (const auto& [array, brick] : llvm::enumerate(values)) {
      for (const Offsets& cell : tile.cells) {
        const Expr* value = tile.load(array, cell);
        brick.push_back(build.local(value->type, value));
      }
    }
    build.repeat(steps,
                 [&](const Expr* step) { runStep(tile, values, build.binary(Op::Equal, step, lastStep)); });
    for (const auto& [index, array] : llvm::enumerate(tile.stencil.arrays)) {
      if (array.kind == GridArray::Carried) store(tile, index, values[index]);
    }
  });
}

}  // namespace toyc::lower

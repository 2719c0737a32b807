#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/fusion/tiles/tile.h"

namespace toyc::lower {
namespace {

using namespace ir;

class ResidentTile {
 public:
  explicit ResidentTile(Tile& tile) : tile_(tile), build_(tile.build), stencil_(tile.stencil) {}

  /// An interior tile stores a rewritten array as soon as its last values are made, since it has no registers
  /// to keep them while the next sweep makes its own. So the last iteration leaves the loop at that point.
  void emit() {
    for (size_t array = 0; array < stencil_.arrays.size(); ++array) {
      Exprs& brick = values_.emplace_back();
      for (const Expr* value : tile_.load(array, 0)) brick.push_back(build_.local(value->type, value));
    }
    const size_t sweeps = stencil_.sweeps.size();
    size_t split = tile_.launch.isInterior ? 1 : sweeps;
    while (split < sweeps && rewrittenBy(split - 1).empty()) ++split;

    const Expr* steps = tile_.launch.steps;
    build_.branch(build_.binary(Op::Less, tile_.number(0), steps), [&] {
      const uint32_t label = build_.program.makeLabel();
      build_.repeat(steps, [&](const Expr* step) {
        for (size_t sweep = 0; sweep < sweeps; ++sweep) {
          if (sweep == split) build_.branch(build_.binary(Op::Equal, build_.add(step, tile_.number(1)), steps), [&] { build_.leave(label); });
          run(sweep);
        }
      })->label = label;
      for (size_t sweep = 0; sweep < sweeps; ++sweep) {
        if (sweep >= split) run(sweep);
        for (const size_t array : rewrittenBy(sweep)) build_.branch(tile_.launch.isLast, [&] { store(array); });
      }
    });
    for (const auto& [index, array] : llvm::enumerate(stencil_.arrays)) {
      if (array.kind == GridArray::Carried) store(index);
    }
  }

 private:
  bool isSkipped(size_t sweep) const { return tile_.launch.isInterior && stencil_.sweeps[sweep].isBorder(); }

  std::vector<size_t> rewrittenBy(size_t sweep) const {
    std::vector<size_t> arrays;
    for (const auto& [index, array] : llvm::enumerate(stencil_.arrays)) {
      if (array.kind == GridArray::Rewritten && stencil_.sweeps[sweep].writes(index) && !isSkipped(sweep)) arrays.push_back(index);
    }
    return arrays;
  }

  void run(size_t sweep) {
    if (isSkipped(sweep)) return;
    tile_.runSweep(sweep, 0, build_.boolean(true), [&](size_t array, int64_t) -> const Exprs& { return values_[array]; });
  }

  /// An interior tile's rows go through shared memory, so that neighbouring threads store neighbouring cells.
  void store(size_t array) {
    const Exprs& values = values_[array];
    if (!tile_.launch.isInterior) return tile_.store(array, 0, values);
    const Expr* lane = tile_.axes.back().lane;
    const int64_t width = tile_.shape.brick.back();
    const size_t batch = tile_.stagingRows(values[0]->type) / width * width;
    for (size_t index = 0; index < values.size(); ++index) {
      if (index % batch == 0) tile_.stage(llvm::ArrayRef(values).drop_front(index).take_front(batch));
      Offsets cell = tile_.cells[index];
      const int64_t pass = cell.back();
      cell.back() *= tile_.shape.threads.back();
      const Expr* column = build_.add(lane, tile_.number(cell.back()));
      const Expr* row = build_.add(build_.binary(Op::Remainder, column, tile_.number(width)), tile_.number(static_cast<int64_t>(index % batch) - pass));
      const Expr* value = tile_.staged(values[0]->type, row, build_.subtract(build_.binary(Op::Divide, column, tile_.number(width)), lane));

      const Expr* isStored = isInMiddle(tile_.axes.back(), column);
      for (size_t dimension = 0; dimension + 1 < stencil_.rank; ++dimension) {
        const Tile::Axis& axis = tile_.axes[dimension];
        isStored = build_.binary(Op::And, isStored, isInMiddle(axis, build_.subtract(tile_.coordinate(dimension, cell[dimension]), axis.tileStart)));
      }
      const Expr* element = tile_.target(array, cell, build_.multiply(lane, tile_.number(1 - width)));
      build_.branch(isStored, [&] { build_.assign(element, value); });
    }
  }

  const Expr* isInMiddle(const Tile::Axis& axis, const Expr* position) {
    const Type* natural = build_.types.integer(32, false);
    return build_.snapshot(build_.binary(Op::Less, build_.convert(build_.subtract(position, axis.halo), natural), build_.convert(axis.pitch, natural)));
  }

  Tile& tile_;
  Builder& build_;
  const Stencil& stencil_;
  /// A variable for each array and cell.
  std::vector<Exprs> values_;
};

}  // namespace

void appendResidentTiles(Tile tile) {
  tile.appendLoop(1, [&] { ResidentTile(tile).emit(); });
}

}  // namespace toyc::lower

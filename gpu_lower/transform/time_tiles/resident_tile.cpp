#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/transform/time_tiles/tile.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// With more, what is fetched leaves the cache before its use.
constexpr int64_t kStepsAhead = 2;

class ResidentTile {
 public:
  explicit ResidentTile(Tile& tile) : tile_(tile), build_(tile.build), stencil_(tile.stencil) {}

  void emit() {
    for (size_t array = 0; array < stencil_.arrays.size(); ++array) {
      Exprs& brick = values_.emplace_back();
      for (const Expr* value : tile_.load(array, 0)) brick.push_back(build_.local(value->type, value));
    }
    const TileLaunch& launch = tile_.launch;
    const Expr* stepsToEnd =
        build_.snapshot(build_.conditional(launch.isLast, launch.steps, tile_.number(0)));
    const Expr* lead = tile_.number(kStepsAhead);
    if (stencil_.streamsInput) build_.repeat(lead, [&](const Expr* step) { tile_.prefetchStreams(step); });
    build_.repeat(launch.steps, [&](const Expr* step) {
      if (stencil_.streamsInput)
        build_.branch(build_.binary(Op::Less, build_.add(step, lead), launch.steps),
                      [&] { tile_.prefetchStreams(build_.add(step, lead)); });
      for (const auto& [index, sweep] : llvm::enumerate(stencil_.sweeps)) {
        if (launch.isInterior && sweep.isBorder()) continue;
        tile_.runSweep(index, step, 0, build_.boolean(true),
                       [&](size_t array, int64_t) -> const Exprs& { return values_[array]; });
        // A large tile has no registers to keep a rewritten array while the next sweep makes its own values.
        if (launch.isInterior)
          storeRewritten(sweep, build_.binary(Op::Equal, build_.add(step, tile_.number(1)), stepsToEnd));
      }
    });
    for (const GridSweep& sweep : stencil_.sweeps) {
      if (!launch.isInterior) storeRewritten(sweep, launch.isLast);
    }
    for (const auto& [index, array] : llvm::enumerate(stencil_.arrays)) {
      if (array.kind == GridArray::Carried) store(index);
    }
  }

 private:
  void storeRewritten(const GridSweep& sweep, const Expr* isFinal) {
    for (size_t array = 0; array < values_.size(); ++array) {
      if (stencil_.arrays[array].kind == GridArray::Rewritten && sweep.writes(array))
        build_.branch(isFinal, [&] { store(array); });
    }
  }

  /// An interior tile's rows go through shared memory, so that neighbouring threads store neighbouring cells.
  void store(size_t array) {
    const llvm::ArrayRef<const Expr*> values = values_[array];
    if (!tile_.launch.isInterior) return tile_.store(array, 0, values);
    const size_t width = tile_.shape.brick.back();
    const size_t batch = tile_.stagingRows(values[0]->type) / width * width;
    for (size_t done = 0; done < values.size(); done += batch) {
      const llvm::ArrayRef<const Expr*> staged = values.drop_front(done).take_front(batch);
      tile_.stage(staged);
      // A Loop is never unrolled, so no address or test is kept in a register from the start.
      const Expr* row = build_.local(build_.types.integer(32), tile_.number(0));
      build_.labelled(StmtKind::Loop, [&](uint32_t label) {
        storeRow(array, row, build_.add(row, tile_.number(static_cast<int64_t>(done / width))));
        build_.assign(row, build_.add(row, tile_.number(1)));
        build_.branch(
            build_.binary(Op::Equal, row, tile_.number(static_cast<int64_t>(staged.size() / width))),
            [&] { build_.leave(label); });
      });
    }
  }

  void storeRow(size_t array, const Expr* stagedRow, const Expr* brickRow) {
    const Tile::Axis& across = tile_.axes.back();
    const Tile::Axis& down = tile_.axes.front();
    const Expr* width = tile_.number(tile_.shape.brick.back());
    const Expr* isRowStored =
        stencil_.rank == 1
            ? build_.boolean(true)
            : isInMiddle(down, build_.add(build_.subtract(down.brickStart, down.tileStart), brickRow));
    const int64_t lanes = tile_.shape.threads.back();
    const int64_t widestRim = tile_.shape.steps * stencil_.reach.back();
    build_.branch(isRowStored, [&] {
      for (int64_t first = 0; first < lanes * width->integer; first += lanes) {
        const Expr* column = build_.add(across.lane, tile_.number(first));
        const Expr* row =
            build_.add(build_.binary(Op::Remainder, column, width), build_.multiply(stagedRow, width));
        const Expr* value =
            tile_.staged(values_[array][0]->type, row,
                         build_.subtract(build_.binary(Op::Divide, column, width), across.lane));
        const Expr* element = tile_.target(
            array, brickRow, build_.multiply(across.lane, tile_.number(1 - width->integer)), first);
        const bool meetsRim = first < widestRim || first + lanes + widestRim > lanes * width->integer;
        build_.branch(meetsRim ? isInMiddle(across, column) : build_.boolean(true),
                      [&] { build_.assign(element, value); });
      }
    });
  }

  const Expr* isInMiddle(const Tile::Axis& axis, const Expr* position) {
    const Type* natural = build_.types.integer(32, false);
    return build_.snapshot(build_.binary(Op::Less,
                                         build_.convert(build_.subtract(position, axis.halo), natural),
                                         build_.convert(axis.pitch, natural)));
  }

  Tile& tile_;
  Builder& build_;
  const Stencil& stencil_;
  /// A variable for each array and cell.
  std::vector<Exprs> values_;
};

}  // namespace

void appendResidentTiles(Tile border, Tile interior) {
  Tile::appendLoop({&border, &interior}, [](Tile& tile) { ResidentTile(tile).emit(); });
}

}  // namespace toyc::lower

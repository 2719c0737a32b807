#pragma once

#include <llvm/ADT/MapVector.h>

#include <map>

#include "gpu_lower/transform/time_tiles/tile_shape.h"

namespace toyc::lower {

/// The cells from `low` up to but not including `high`, as int(64) constants of the host.
struct Box {
  ir::Exprs low;
  ir::Exprs high;
};

/// The values of one launch of a tile kernel, all constants of the host.
struct TileLaunch {
  struct Array {
    const ir::Expr* source = nullptr;
    const ir::Expr* target = nullptr;
    /// The grid cell of the element at position 0.
    ir::Exprs origin;
    /// The cells that `source` holds, and those to store in `target`.
    Box loaded;
    Box stored;
  };
  /// In the order of the stencil's.
  std::vector<Array> arrays;
  std::vector<Box> sweeps;
  /// The cells that this launch is responsible for. Some boxes may be empty.
  std::vector<Box> outputs;
  /// How many iterations of the For it runs, and whether they are the last.
  const ir::Expr* steps = nullptr;
  const ir::Expr* isLast = nullptr;
  /// The number of the first.
  const ir::Expr* firstStep = nullptr;
  /// For each of the stencil's totals, an array of the host's with its value in each iteration.
  ir::Exprs totals;
  /// Every cell within reach of the output is in every array and every sweep but the borders, which it is
  /// clear of; and the output is at least as large as a tile. The kernel then tests no bounds.
  bool isInterior = false;
};

/// What the two kinds of tile kernel have in common: where a thread's brick lies, how it gets its neighbours'
/// cells, and how it runs a sweep on its own.
class Tile {
 public:
  Tile(ir::Builder& builder, const Stencil& sweeps, const TileShape& tileShape, TileLaunch values);

  ir::Builder& build;
  const Stencil& stencil;
  const TileShape& shape;
  /// Its numbers are int(32), as all coordinates in the kernel are.
  TileLaunch launch;
  const std::vector<Offsets> cells;

  struct Axis {
    const ir::Expr* halo = nullptr;
    /// The width of the middle of a tile.
    const ir::Expr* pitch = nullptr;
    /// In the kernel: where the tile's output ends, the thread's number along the axis, and the grid cells
    /// that begin the tile and the brick.
    const ir::Expr* outputEnd = nullptr;
    const ir::Expr* lane = nullptr;
    const ir::Expr* tileStart = nullptr;
    /// The first cell of the middle that no other tile has.
    const ir::Expr* ownStart = nullptr;
    const ir::Expr* brickStart = nullptr;
  };
  std::vector<Axis> axes;

  const ir::Expr* number(int64_t value) { return build.constant(value, build.types.integer(32)); }
  /// How many tiles cover a box along one axis.
  const ir::Expr* countTiles(const Box& box, size_t dimension);
  /// Appends one loop with a block for each tile of these kinds, in their order. All have as many threads.
  static void appendLoop(llvm::ArrayRef<Tile*> tiles, llvm::function_ref<void(Tile&)> body);

  const ir::Expr* coordinate(size_t dimension, int64_t position);

  // `lag` is how many planes a brick of a streamed tile is behind the tile's position.

  /// The values of a brick before the first sweep. Those that do not exist or do not matter are arbitrary.
  ir::Exprs load(size_t array, int64_t lag);
  /// Stores the cells of a brick that are in the middle of the tile, and are this launch's to store.
  void store(size_t array, int64_t lag, llvm::ArrayRef<const ir::Expr*> values);
  /// The element of the launch's target that is `rows` along the first axis from the start of the brick, and
  /// `columns + further` along the last.
  const ir::Expr* target(size_t array, const ir::Expr* rows, const ir::Expr* columns, int64_t further);

  /// The variables that hold a brick of `array`, a given number of planes ahead of the sweep.
  using Bricks = llvm::function_ref<const ir::Exprs&(size_t array, int64_t plane)>;
  /// Runs a sweep of one of the launch's iterations, where `isEnabled` holds, on the brick that is `lag`
  /// planes behind the thread's.
  void runSweep(size_t index, const ir::Expr* step, int64_t lag, const ir::Expr* isEnabled, Bricks bricks);

  /// Asks the cache for what one of the launch's iterations will read of the arrays that the For goes
  /// through.
  void prefetchStreams(const ir::Expr* step);

  /// How many values each thread can pass to `stage` at once.
  size_t stagingRows(const ir::Type* type) { return buffers_[type].rows; }
  void stage(llvm::ArrayRef<const ir::Expr*> values);
  /// The value that another thread staged as its `row`th.
  const ir::Expr* staged(const ir::Type* type, const ir::Expr* row, const ir::Expr* threadDistance);

 private:
  struct Buffer {
    /// In bytes, from `shared_`.
    int64_t offset = 0;
    size_t rows = 0;
  };

  /// The tiles of one output, and the first of the blocks that run them.
  struct Blocks {
    const ir::Expr* first = nullptr;
    ir::Exprs tiles;
  };

  /// Gives the tiles blocks from `first` on, and returns the number after the last.
  const ir::Expr* numberBlocks(const ir::Expr* first);
  void locateThread();
  /// Returns the bytes that they take.
  int64_t layOutBuffers();
  /// A mask, with a bit for each of `cells`. If it `wraps`, the box has no ends along a periodic dimension.
  const ir::Expr* cellsIn(const Box& box, int64_t lag, bool wraps = true);
  /// The same, also in an interior tile.
  const ir::Expr* testCells(const Box& box, int64_t lag, bool wraps);
  /// The part of a box that is this tile's to store and to count.
  Box ownPartOf(Box box);
  /// The coordinate of the cell of the grid that one of the brick stands for.
  const ir::Expr* wrapped(size_t dimension, int64_t position);
  const ir::Expr* has(const ir::Expr* mask, size_t cell);
  const ir::Expr* rowOf(size_t array, const Offsets& cell);
  const ir::Expr* elementAt(const ir::Expr* descriptor, const ir::Expr* distance, int64_t further);
  const ir::Expr* sharedEntry(const ir::Type* type, const ir::Expr* row, const ir::Expr* threadDistance);
  std::map<SharedCell, int64_t> publish(const GridSweep& sweep, Bricks bricks);
  /// These declare the constants of an iteration of the For, and the indices of a sweep's.
  ir::Substitution enterStep(const ir::Expr* step);
  void enterCell(size_t index, const Offsets& cell, ir::Substitution& substitution);
  void runIteration(size_t index, const Offsets& cell, const ir::Exprs& values,
                    ir::Substitution substitution);

  const SharedRows rows_;
  /// Of each array.
  std::vector<ir::Exprs> steps_;
  std::vector<Blocks> blocks_;
  /// As `TileLaunch::totals`, over the thread's own cells.
  ir::Exprs totals_;
  const ir::Expr* thread_ = nullptr;
  const ir::Expr* shared_ = nullptr;
  llvm::MapVector<const ir::Type*, Buffer> buffers_;
  bool alternates_ = false;
  bool usesSecondHalf_ = false;
};

/// Appends a loop in which each block loads a tile, runs the sweeps on it `launch.steps` times, and stores
/// the middle of it. Each sweep spoils one more rim of the tile, so tiles overlap by that much. The tiles on
/// the border wait for memory more than they compute, so they go first, and the interior's hide that.
void appendResidentTiles(Tile border, Tile interior);

/// The same, for a tile that is one plane thick and moves along the first axis. All `shape.steps` iterations
/// are under way at once, each sweep a few planes behind the one before.
void appendStreamedTiles(Tile tile);

}  // namespace toyc::lower

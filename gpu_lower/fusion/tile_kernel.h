#pragma once

#include "gpu_lower/fusion/tile_shape.h"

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
  /// The cells that this launch is responsible for.
  Box output;
  /// How many iterations of the For it runs, and whether they are the last.
  const ir::Expr* steps = nullptr;
  const ir::Expr* isLast = nullptr;
  /// Every cell within reach of `output` is in every array and every sweep but the borders, which it is clear
  /// of; and `output` is at least as large as a tile. The kernel then tests no bounds.
  bool isInterior = false;
};

/// Appends a loop in which each block loads a tile, runs the sweeps on it `launch.steps` times, and stores
/// the middle of it. Each sweep spoils one more rim of the tile, so tiles overlap by that much.
void appendTileKernel(ir::Builder& build, const Stencil& stencil, const TileShape& shape,
                      const TileLaunch& launch);

}  // namespace toyc::lower

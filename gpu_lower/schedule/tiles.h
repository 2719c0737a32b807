#pragma once

#include "gpu_lower/schedule/block_tile.h"
#include "gpu_lower/schedule/draft.h"

namespace toyc::lower {

struct TileOptions {
  /// Fetches the objects that the iterations will update before the first of them does.
  bool prefetchesObjects = false;
  /// Runs the blocks of every second large launch backwards, to start on what the cache still holds.
  ir::Variable* direction = nullptr;
};

/// Completes the version with a kernel in which each thread runs several iterations: their computations
/// jammed, then their effects in order. A thread with iterations past the end, or whose computation would
/// fail, runs them one at a time instead, so the lowest iteration that fails is the one reported. Along each
/// axis, a thread's iterations must be evenly spaced.
void mapToJammedTiles(Draft& draft, const BlockTile& shape, const TileOptions& options);

/// As above, but the block first loads the operands that its threads share, or that they would read across
/// rows, into shared memory: see `staging.h`. The last tile along an axis moves back to fit, and drops the
/// effects of the iterations that it repeats. The launch tests that a whole tile fits.
void mapToStagedTiles(Draft& draft, const BlockTile& shape);

}  // namespace toyc::lower

#pragma once

#include <optional>
#include <set>
#include <vector>

#include "gpu_lower/transform/time_tiles/stencil.h"

namespace toyc::lower {

/// How a block shares out a tile of the grid: each thread keeps a brick of cells in registers.
struct TileShape {
  Offsets threads;
  Offsets brick;
  /// The most iterations of the For that one launch should run.
  int64_t steps = 0;
  unsigned minBlocks = 1;
  /// The tile is one plane thick, and moves along the first axis.
  bool streams = false;

  int64_t extent(size_t dimension) const { return threads[dimension] * brick[dimension]; }
  int64_t threadCount() const;
  /// How far apart threads are in the block, whose bricks are neighbours along `dimension`.
  int64_t threadStride(size_t dimension) const;
  /// The cells of a brick, in row-major order.
  std::vector<Offsets> cells() const;

  /// Where a cell lies, given its offsets from the start of a thread's own brick.
  struct Owner {
    int64_t threadDistance = 0;
    size_t cell = 0;
    /// How far ahead along the axis of streaming.
    int64_t plane = 0;
    bool isOwn = true;
  };
  Owner ownerOf(const Offsets& cell, const Offsets& offsets) const;
};

struct SharedCell {
  size_t array = 0;
  int64_t plane = 0;
  size_t cell = 0;
  auto operator<=>(const SharedCell&) const = default;
};

/// The cells that each thread must show to its neighbours before a sweep.
std::set<SharedCell> sharedCells(const GridSweep& sweep, const TileShape& shape);

/// Shared memory holds a row for each shared cell, with an entry for each thread. This is a row's length,
/// with its padding; one more padding comes before the first row.
struct SharedRows {
  int64_t padding = 0;
  int64_t length = 0;
};
SharedRows sharedRowsOf(const TileShape& shape);

/// How many rows the arrays whose elements have `type` need, and how many bytes all of them take.
size_t countSharedRows(const Stencil& stencil, const ir::Type* type, const TileShape& shape);
int64_t sharedBytes(const Stencil& stencil, const TileShape& shape);

/// Large tiles waste the least on their rims; small ones spread a small grid over the whole device.
enum class TileSize : uint8_t { Small, Large };

/// Nothing if no tile fits the registers and the shared memory, and still runs an iteration with a gain.
std::optional<TileShape> chooseTileShape(const Stencil& stencil, TileSize size);

/// The bytes of shared memory that a block has for its cells.
int64_t sharedRoomOf(const Stencil& stencil);

}  // namespace toyc::lower

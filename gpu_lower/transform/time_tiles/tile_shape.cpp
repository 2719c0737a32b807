#include "gpu_lower/transform/time_tiles/tile_shape.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstdlib>
#include <numeric>
#include <set>

namespace toyc::lower {
namespace {

using namespace ir;

/// What a thread's cells may take of its registers, if one block of 256 threads is to fit.
constexpr int64_t kCellBytesPerThread = 768;
/// Bounds the kernel's code: the sweeps' cost times the cells of a brick.
constexpr int64_t kMaxBrickCost = 1200;
/// Reals of 64 bits that one access to shared memory moves without a bank conflict.
constexpr int64_t kBankWidth = 16;

/// Of a launch, whose blocks combine them all.
constexpr int64_t kMostTotals = 16;

struct Candidate {
  TileShape shape;
  /// The widest rim that is worth computing.
  int64_t halo = 0;
};

/// In order of preference.
std::vector<Candidate> candidatesFor(unsigned rank, TileSize size) {
  const bool isLarge = size == TileSize::Large;
  const auto resident = [](Offsets threads, Offsets brick, int64_t halo) {
    return Candidate{{.threads = std::move(threads), .brick = std::move(brick), .minBlocks = 2}, halo};
  };
  const auto streamed = [](int64_t rows, unsigned minBlocks) {
    return Candidate{{.threads = {1, 8, 32}, .brick = {1, rows, 1}, .minBlocks = minBlocks, .streams = true},
                     4};
  };
  if (rank == 1 && isLarge)
    return {resident({256}, {16}, 128), resident({256}, {8}, 64), resident({256}, {4}, 64)};
  if (rank == 1) return {resident({256}, {4}, 256)};
  if (rank == 2 && isLarge)
    return {resident({8, 32}, {8, 4}, 10), resident({16, 16}, {6, 4}, 10), resident({16, 16}, {4, 4}, 8),
            resident({16, 16}, {3, 4}, 6)};
  if (rank == 2) return {resident({16, 16}, {3, 3}, 12), resident({16, 16}, {2, 2}, 8)};
  return {streamed(8, 2), streamed(6, 1), streamed(4, 1)};
}

/// A streamed tile also keeps the planes that each sweep has yet to read.
int64_t bytesPerCell(const Stencil& stencil, const TileShape& shape) {
  int64_t total = 0;
  int64_t widest = 0;
  for (const GridArray& array : stencil.arrays) {
    const int64_t bytes = std::max<int64_t>(layoutOf(array.descriptor->type->element).size, 4);
    // An array that is consumed as the next is made needs its registers for only part of the time.
    const bool isBrief = !shape.streams && array.kind != GridArray::Carried && array.kind != GridArray::Input;
    total += (isBrief ? bytes / 2 : bytes) *
             (shape.streams && array.kind == GridArray::Input ? shape.steps * stencil.reach[0] : 1);
    widest = std::max(widest, bytes);
  }
  return total + (shape.streams ? 2 * shape.steps * stencil.reach[0] * widest : 0);
}

/// A brick takes cells only from the bricks that touch it.
bool reachesOnlyNeighbours(const Stencil& stencil, const TileShape& shape) {
  for (const GridSweep& sweep : stencil.sweeps) {
    for (const Tap& tap : sweep.taps) {
      for (const auto& [offset, width] :
           llvm::drop_begin(llvm::zip(tap.offsets, shape.brick), shape.streams ? 1 : 0)) {
        if (std::abs(offset) > width) return false;
      }
    }
  }
  return true;
}

}  // namespace

int64_t TileShape::threadCount() const { return threadStride(0) * threads[0]; }

int64_t TileShape::threadStride(size_t dimension) const {
  return std::accumulate(threads.begin() + dimension + 1, threads.end(), int64_t{1}, std::multiplies());
}

std::vector<Offsets> TileShape::cells() const {
  std::vector<Offsets> result = {{}};
  for (const int64_t width : brick) {
    for (const Offsets& prefix : std::exchange(result, {})) {
      for (int64_t position = 0; position < width; ++position)
        result.emplace_back(prefix).push_back(position);
    }
  }
  return result;
}

TileShape::Owner TileShape::ownerOf(const Offsets& cell, const Offsets& offsets) const {
  Owner owner;
  owner.plane = streams ? offsets[0] : 0;
  for (size_t dimension = streams ? 1 : 0; dimension < brick.size(); ++dimension) {
    const int64_t position = cell[dimension] + offsets[dimension];
    const int64_t bricks = llvm::divideFloorSigned(position, brick[dimension]);
    owner.threadDistance += bricks * threadStride(dimension);
    owner.cell = owner.cell * brick[dimension] + (position - bricks * brick[dimension]);
    owner.isOwn &= bricks == 0;
  }
  return owner;
}

std::set<SharedCell> sharedCells(const GridSweep& sweep, const TileShape& shape) {
  std::set<SharedCell> shared;
  for (const Offsets& cell : shape.cells()) {
    for (const Tap& tap : sweep.taps) {
      const TileShape::Owner owner = shape.ownerOf(cell, tap.offsets);
      if (!owner.isOwn) shared.insert({tap.array, owner.plane, owner.cell});
    }
  }
  return shared;
}

SharedRows sharedRowsOf(const TileShape& shape) {
  int64_t farthest = 0;
  for (size_t dimension = shape.streams ? 1 : 0; dimension < shape.threads.size(); ++dimension)
    farthest += shape.threadStride(dimension);
  // Rows start in different banks, so that threads can read a row of bricks across them.
  const int64_t skew = std::max<int64_t>(kBankWidth / shape.brick.back(), 1);
  const auto padding = static_cast<int64_t>(llvm::alignTo(farthest, kBankWidth, skew));
  return {padding, shape.threadCount() + padding};
}

size_t countSharedRows(const Stencil& stencil, const Type* type, const TileShape& shape) {
  const auto hasType = [&](const SharedCell& shared) {
    return stencil.arrays[shared.array].descriptor->type->element == type;
  };
  int64_t count = shape.brick.back();
  for (const GridSweep& sweep : stencil.sweeps)
    count = std::max<int64_t>(count, llvm::count_if(sharedCells(sweep, shape), hasType));
  return count;
}

int64_t sharedBytes(const Stencil& stencil, const TileShape& shape) {
  std::set<const Type*> types;
  for (const GridArray& array : stencil.arrays) types.insert(array.descriptor->type->element);
  const SharedRows rows = sharedRowsOf(shape);
  int64_t bytes = 0;
  for (const Type* type : types)
    bytes += (rows.padding + static_cast<int64_t>(countSharedRows(stencil, type, shape)) * rows.length) *
             layoutOf(type).size;
  return bytes;
}

int64_t sharedRoomOf(const Stencil& stencil) {
  constexpr int64_t kBlockBytes = int64_t{48} << 10;
  constexpr int64_t kBytesOfTotals = 1280;
  return kBlockBytes - (stencil.totals.empty() ? 0 : kBytesOfTotals);
}

std::optional<TileShape> chooseTileShape(const Stencil& stencil, TileSize size) {
  const int64_t reach = *llvm::max_element(stencil.reach);
  for (auto [shape, halo] : candidatesFor(stencil.rank, size)) {
    // Loads in every step are coalesced only from narrow bricks, and hidden only by many blocks.
    if (stencil.streamsInput && shape.brick.back() > 4) continue;
    shape.steps = (stencil.streamsInput ? std::min<int64_t>(halo, 32) : halo) / reach;
    if (!stencil.totals.empty())
      shape.steps = std::min(shape.steps, kMostTotals / std::ssize(stencil.totals));
    if (stencil.runsSingly) shape.steps = std::min<int64_t>(shape.steps, 1);
    // One iteration is bound by its loads, which only narrow bricks coalesce.
    if (stencil.runsSingly && shape.brick[0] > 4) continue;
    const int64_t cells = std::ssize(shape.cells());
    const int64_t copies = cells * (shape.streams ? shape.steps : 1);
    if (shape.steps * std::ssize(stencil.sweeps) >= 2 &&
        cells * bytesPerCell(stencil, shape) * shape.minBlocks <= kCellBytesPerThread &&
        copies * static_cast<int64_t>(stencil.cost) <= kMaxBrickCost * (stencil.runsSingly ? 2 : 1) &&
        reachesOnlyNeighbours(stencil, shape) && sharedBytes(stencil, shape) <= sharedRoomOf(stencil))
      return shape;
  }
  return std::nullopt;
}

}  // namespace toyc::lower

#include "gpu_lower/fusion/tile_shape.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstdlib>
#include <numeric>
#include <set>

namespace toyc::lower {
namespace {

using namespace ir;

/// What a thread's cells may take of its registers, if two blocks of 256 threads are to fit.
constexpr int64_t kCellBytesPerThread = 384;
/// Bounds the kernel's code: the sweeps' cost times the cells of a brick.
constexpr int64_t kMaxBrickCost = 1200;
/// Reals of 64 bits that one access to shared memory moves without a bank conflict.
constexpr int64_t kBankWidth = 16;

struct Candidate {
  TileShape shape;
  /// The widest rim that is worth computing.
  int64_t halo = 0;
};

/// In order of preference.
std::vector<Candidate> candidatesFor(unsigned rank, TileSize size) {
  const bool isLarge = size == TileSize::Large;
  if (const char* text = std::getenv(isLarge ? "TILE_LARGE" : "TILE_SMALL")) {
    char* at = const_cast<char*>(text);
    Candidate c;
    for (unsigned d = 0; d < rank; ++d) c.shape.threads.push_back(std::strtol(at, &at, 10));
    for (unsigned d = 0; d < rank; ++d) c.shape.brick.push_back(std::strtol(at, &at, 10));
    c.halo = std::strtol(at, &at, 10);
    c.shape.minBlocks = std::strtol(at, &at, 10);
    return {c};
  }
  if (rank == 1 && isLarge)
    return {{{{256}, {16}, 0, 2}, 128}, {{{256}, {8}, 0, 2}, 64}, {{{256}, {4}, 0, 2}, 64}};
  if (rank == 1) return {{{{256}, {4}}, 256}};
  if (rank == 2 && isLarge)
    return {{{{16, 16}, {6, 4}, 0, 2}, 10}, {{{16, 16}, {4, 4}, 0, 2}, 8}, {{{16, 16}, {3, 4}, 0, 2}, 6}};
  if (rank == 2) return {{{{16, 16}, {3, 3}}, 12}, {{{16, 16}, {2, 2}}, 8}};
  if (isLarge) return {{{{4, 8, 8}, {4, 2, 2}, 0, 2}, 2}};
  return {{{{8, 8, 8}, {2, 2, 2}}, 2}};
}

int64_t sharedBytes(const Stencil& stencil, const TileShape& shape) {
  std::set<const Type*> types;
  for (const GridArray& array : stencil.arrays) types.insert(array.descriptor->type->element);
  const SharedRows rows = sharedRowsOf(shape);
  int64_t bytes = 0;
  for (const Type* type : types) {
    auto count = static_cast<size_t>(shape.brick.back());
    for (const Sweep& sweep : stencil.sweeps)
      count = std::max(count, countSharedRows(stencil, sweep, type, shape));
    bytes += (rows.padding + static_cast<int64_t>(count) * rows.length) * layoutOf(type).size;
  }
  return bytes;
}

/// A brick takes cells only from the bricks that touch it.
bool reachesOnlyNeighbours(const Stencil& stencil, const TileShape& shape) {
  for (const Sweep& sweep : stencil.sweeps) {
    for (const Tap& tap : sweep.taps) {
      for (const auto& [offset, width] : llvm::zip(tap.offsets, shape.brick)) {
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
  for (size_t dimension = 0; dimension < brick.size(); ++dimension) {
    const int64_t position = cell[dimension] + offsets[dimension];
    const int64_t bricks = llvm::divideFloorSigned(position, brick[dimension]);
    owner.threadDistance += bricks * threadStride(dimension);
    owner.cell = owner.cell * brick[dimension] + (position - bricks * brick[dimension]);
    owner.isOwn &= bricks == 0;
  }
  return owner;
}

std::vector<size_t> sharedCells(const Sweep& sweep, size_t array, const TileShape& shape) {
  std::set<size_t> shared;
  for (const Offsets& cell : shape.cells()) {
    for (const Tap& tap : sweep.taps) {
      const TileShape::Owner owner = shape.ownerOf(cell, tap.offsets);
      if (tap.array == array && !owner.isOwn) shared.insert(owner.cell);
    }
  }
  return {shared.begin(), shared.end()};
}

SharedRows sharedRowsOf(const TileShape& shape) {
  int64_t farthest = 0;
  for (size_t dimension = 0; dimension < shape.threads.size(); ++dimension)
    farthest += shape.threadStride(dimension);
  // Rows start in different banks, so that threads can read a row of bricks across them.
  const int64_t skew = std::max<int64_t>(kBankWidth / shape.brick.back(), 1);
  const auto padding = static_cast<int64_t>(llvm::alignTo(farthest, kBankWidth, skew));
  return {padding, shape.threadCount() + padding};
}

size_t countSharedRows(const Stencil& stencil, const Sweep& sweep, const Type* type, const TileShape& shape) {
  size_t count = 0;
  for (const auto& [index, array] : llvm::enumerate(stencil.arrays)) {
    if (array.descriptor->type->element == type) count += sharedCells(sweep, index, shape).size();
  }
  return count;
}

std::optional<TileShape> chooseTileShape(const Stencil& stencil, TileSize size) {
  int64_t cellBytes = 0;
  for (const GridArray& array : stencil.arrays)
    cellBytes += std::max<int64_t>(layoutOf(array.descriptor->type->element).size, 4);
  const int64_t reach = *llvm::max_element(stencil.reach);
  for (auto [shape, halo] : candidatesFor(stencil.rank, size)) {
    const int64_t cells = std::ssize(shape.cells());
    shape.steps = halo / reach;
    if (shape.steps * std::ssize(stencil.sweeps) >= 2 &&
        (cells * cellBytes <= kCellBytesPerThread || getenv("TILE_LARGE")) &&
        cells * static_cast<int64_t>(stencil.cost) <= kMaxBrickCost &&
        reachesOnlyNeighbours(stencil, shape) && sharedBytes(stencil, shape) <= kSharedMemoryBytes)
      return shape;
  }
  return std::nullopt;
}

}  // namespace toyc::lower

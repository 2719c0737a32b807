#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu_lower/capture/offload.h"
#include "ir/ir.h"

namespace toyc::lower {

/// How the threads of a block, and each thread's iterations, lie along one dimension of a loop. A thread
/// takes `run` neighbouring iterations, then skips those of the other threads, until it has `copies`.
struct TileAxis {
  /// None for the second axis of a tile that is one row.
  std::optional<size_t> dimension;
  int threads = 1;
  int copies = 1;
  int run = 1;
  /// Further dimensions, the slowest first, that are laid end to end along this axis.
  std::vector<size_t> outer = {};

  int extent() const { return threads * copies; }
  std::vector<size_t> dimensions() const {
    std::vector<size_t> all = outer;
    if (dimension) all.push_back(*dimension);
    return all;
  }

  /// How far each of a thread's iterations is from its first.
  std::vector<int64_t> offsets() const {
    std::vector<int64_t> result;
    result.reserve(static_cast<size_t>(copies));
    for (int copy = 0; copy < copies; ++copy) result.push_back((copy % run) + (copy / run * threads * run));
    return result;
  }
};

/// The iterations of one block. Neighbouring threads lie along `x`.
struct BlockTile {
  TileAxis x;
  TileAxis y = {};
  /// How many iterations of an inner loop are staged in shared memory at once, and how many of those are
  /// unrolled; 0 if the tile stages nothing for inner loops.
  int depth = 0;
  int unroll = 1;
  unsigned minBlocks = 0;
  /// Iterations past the end repeat the last one's computation. Otherwise the last tile moves back to fit.
  bool clamps = false;
  /// If not 0, the inner loop runs on the matrix units, with this many chunks in shared memory at once.
  int stages = 0;

  /// For a tile that is one row: how many times as many threads bring its operands as run its iterations.
  int loaders = 1;

  int threads() const { return x.threads * y.threads * loaders; }
};

/// How the threads of a block form groups, each of which runs one iteration.
struct Groups {
  int threadsInBlock = 0;
  /// The base-2 logarithm of a group's size: an int(64) launch value.
  const ir::Expr* bits = nullptr;
  /// Whether the threads of a group are neighbours. Otherwise neighbouring groups read neighbouring columns.
  bool runAlongRows = true;
  /// Whether the nested loops differ in length from one iteration to the next.
  bool areRagged = false;
  /// A block is one group, so `threadsInBlock` is only the most that it has.
  bool isWholeBlock = false;
};

enum class Mapping : uint8_t {
  /// A thread to an iteration, in 64 bits and with every check.
  Plain,
  /// A thread to an iteration, in 32 bits.
  Threads,
  /// Each thread runs several iterations of a tile at once.
  Jammed,
  /// As Jammed, with operands passed through shared memory.
  Staged,
  /// A group of threads to an iteration.
  Groups,
  /// A thread to an iteration, with those that search alike next to each other.
  Sorted,
};

/// How a thread's inner loops get their operands.
enum class Feeding : uint8_t {
  Direct,
  /// Several steps before they are used.
  Ahead,
  /// From its warp's shared memory, which holds rows of a table or the elements of ragged rows.
  Tables,
  Ragged,
  /// From its block's shared memory, which holds the fields of objects.
  Objects,
  /// From its warp's shared memory, which holds its local arrays.
  Locals,
  /// From registers, which keep what one plane of a stencil has in common with the next.
  Planes,
};

/// How a loop's iterations are laid over a GPU. It says nothing of what they compute.
struct Schedule {
  Mapping mapping = Mapping::Plain;
  /// Threads: the base-2 logarithm of a block's size, as an int(64) launch value; null for the default.
  const ir::Expr* threadBits = nullptr;
  /// Threads: the most that a block has.
  int mostThreads = kDefaultThreads;
  /// Threads: a warp takes 4 rows of 8 iterations, which are more alike than 32 in a row.
  bool isSquare = false;
  /// Threads: the most elements of a row that it keeps in registers, or 0.
  int longestRow = 0;
  Feeding feeding = Feeding::Direct;
  /// Threads: how many blocks should fit a multiprocessor, which limits their registers; 0 leaves it open.
  unsigned minBlocks = 0;
  /// Where threads have much to do around their iterations, a launch has at most this many times the blocks
  /// that the GPU runs at once. 0 is no limit.
  int waves = 1;
  /// Jammed and Staged.
  BlockTile tile = {};
  /// Jammed: the launch's test for running every second launch backwards, or null.
  const ir::Expr* alternates = nullptr;
  /// Staged: the body has a guard, which `takeGuard` finds.
  bool skipsTiles = false;
  Groups groups = {};
};

/// A word for a kernel's name.
std::string nameOf(const Schedule& schedule);
/// A line for `--report-gpu`.
std::string describe(const Schedule& schedule);

}  // namespace toyc::lower

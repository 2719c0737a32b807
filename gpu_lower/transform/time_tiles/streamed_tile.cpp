#include <llvm/ADT/STLExtras.h>

#include <deque>

#include "gpu_lower/transform/time_tiles/tile.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// The first axis is cut into pieces, so that the blocks fill a large device a nearly whole number of times.
constexpr int64_t kMaxPieces = 16;
constexpr int64_t kMultiprocessors = 132;

/// An array as it is loaded, or as one sweep of one iteration leaves it.
struct Version {
  size_t array = 0;
  /// How many planes its newest is behind the tile's position.
  int64_t lag = 0;
  /// The lag of the oldest plane that anything reads.
  int64_t oldest = 0;
  /// A brick of variables for each plane, newest first.
  std::vector<Exprs> planes;
};

/// One sweep of one iteration, with the version of each array before it and after it.
struct Stage {
  size_t sweep = 0;
  int64_t step = 0;
  int64_t lag = 0;
  std::vector<Version*> before;
  std::vector<Version*> after;
};

class Stream {
 public:
  explicit Stream(Tile& tile) : tile_(tile), build_(tile.build) { plan(); }

  void emit() {
    for (Version& version : versions_) {
      const Type* type = tile_.stencil.arrays[version.array].descriptor->type->element;
      version.planes.resize(version.oldest - version.lag + 1);
      for (Exprs& brick : version.planes) {
        while (brick.size() < tile_.cells.size()) brick.push_back(build_.local(type, build_.zero(type)));
      }
    }

    Tile::Axis& axis = tile_.axes[0];
    const Expr* planes = build_.add(build_.add(axis.halo, axis.pitch), tile_.number(stages_.back().lag));
    build_.repeat(planes, [&](const Expr* plane) {
      axis.brickStart = build_.snapshot(build_.add(axis.tileStart, plane));

      advance();
    });
  }

 private:
  /// A plane is loaded one position before it is needed, so that the sweeps hide the wait for it.
  void plan() {
    std::vector<Version*> current;
    for (size_t array = 0; array < tile_.stencil.arrays.size(); ++array)
      current.push_back(&versions_.emplace_back(Version{array, INT64_MAX, 0, {}}));
    int64_t lag = 1;
    for (int64_t step = 0; step < tile_.shape.steps; ++step) {
      for (const auto& [index, sweep] : llvm::enumerate(tile_.stencil.sweeps)) {
        int64_t ahead = 0;
        for (const Tap& tap : sweep.taps) ahead = std::max(ahead, tap.offsets[0]);
        lag += ahead;
        Stage& stage = stages_.emplace_back(Stage{index, step, lag, current, {}});
        for (const Tap& tap : sweep.taps) {
          Version& version = *stage.before[tap.array];
          version.oldest = std::max(version.oldest, lag - tap.offsets[0]);
          if (&version == &versions_[tap.array])
            version.lag = std::min(version.lag, lag - tap.offsets[0] - 1);
          if (tap.writes && current[tap.array] == &version)
            current[tap.array] = &versions_.emplace_back(Version{tap.array, lag, lag, {}});
        }
        stage.after = current;
      }
    }
    for (Version& version : versions_) version.lag = std::min(version.lag, version.oldest);
  }

  void advance() {
    for (size_t array = 0; array < tile_.stencil.arrays.size(); ++array)
      copy(versions_[array].planes[0], tile_.load(array, versions_[array].lag));
    for (const Stage& stage : stages_) run(stage);
    for (const Version* version : stages_.back().after) {
      const GridArray::Kind kind = tile_.stencil.arrays[version->array].kind;
      if (kind == GridArray::Carried || kind == GridArray::Rewritten)
        build_.branch(kind == GridArray::Carried ? build_.boolean(true) : tile_.launch.isLast,
                      [&] { tile_.store(version->array, version->lag, version->planes[0]); });
    }
    for (const Version& version : versions_) {
      for (size_t plane = version.planes.size(); --plane > 0;)
        copy(version.planes[plane], version.planes[plane - 1]);
    }
  }

  /// A cell that the sweep leaves alone, as it does all in an iteration that this launch skips, passes
  /// through.
  void run(const Stage& stage) {
    const auto planeOf = [&](const Version* version, int64_t ahead) -> const Exprs& {
      return version->planes[stage.lag - ahead - version->lag];
    };
    for (const auto& [before, after] : llvm::zip(stage.before, stage.after)) {
      if (before != after) copy(planeOf(after, 0), planeOf(before, 0));
    }
    const Expr* isEnabled = build_.binary(Op::Less, tile_.number(stage.step), tile_.launch.steps);
    tile_.runSweep(stage.sweep, tile_.number(stage.step), stage.lag, isEnabled,
                   [&](size_t array, int64_t ahead) -> const Exprs& {
                     return planeOf(ahead == 0 ? stage.after[array] : stage.before[array], ahead);
                   });
  }

  void copy(const Exprs& target, const Exprs& source) {
    for (const auto& [variable, value] : llvm::zip(target, source)) build_.assign(variable, value);
  }

  Tile& tile_;
  Builder& build_;
  /// Those that are loaded come first, in the order of the arrays.
  std::deque<Version> versions_;
  std::vector<Stage> stages_;
};

}  // namespace

void appendStreamedTiles(Tile tile) {
  Builder& build = tile.build;
  const auto ceiling = [&](const Expr* amount, const Expr* unit) {
    return build.binary(Op::Divide, build.add(amount, build.add(unit, tile.number(-1))), unit);
  };
  const Box& output = tile.launch.outputs.front();
  const Expr* columns = tile.number(1);
  for (size_t dimension = 1; dimension < tile.stencil.rank; ++dimension)
    columns = build.multiply(columns, tile.countTiles(output, dimension));
  const Expr* size = build.subtract(output.high[0], output.low[0]);
  const Expr* best = build.local(size->type, size);
  const Expr* leastTime = build.local(size->type, tile.number(INT32_MAX));
  build.repeat(tile.number(kMaxPieces), [&](const Expr* cuts) {
    const Expr* pieces = build.add(cuts, tile.number(1));
    const Expr* length = build.snapshot(ceiling(size, pieces));
    const Expr* waves =
        ceiling(build.multiply(columns, pieces), tile.number(kMultiprocessors * tile.shape.minBlocks));
    const Expr* time = build.snapshot(
        build.multiply(waves, build.add(length, build.add(tile.axes[0].halo, tile.axes[0].halo))));
    build.branch(build.binary(Op::Less, time, leastTime), [&] {
      build.assign(leastTime, time);
      build.assign(best, length);
    });
  });
  tile.axes[0].pitch = build.snapshot(best);
  Tile::appendLoop({&tile}, [](Tile& same) { Stream(same).emit(); });
}

}  // namespace toyc::lower

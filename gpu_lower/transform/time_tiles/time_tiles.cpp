#include "gpu_lower/transform/time_tiles/time_tiles.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/transform/regions/spare_buffers.h"
#include "gpu_lower/transform/time_tiles/tile.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Above this cost for each number that a sweep moves, repeating the rims takes longer than the traffic it
/// saves.
constexpr size_t kMaxCostOfTraffic = 20;
/// From this many cells, large tiles fill the device. Up to the other, even the widest rims leave it idle.
constexpr int64_t kLargeGridCells = 600'000;
constexpr int64_t kTinyGridCells = 150'000;
/// Streamed tiles only save memory traffic, of which a grid that fits the cache has none.
constexpr int64_t kStreamedGridCells = 6'000'000;

/// Arithmetic on boxes, as constants of the host.
class Geometry {
 public:
  explicit Geometry(Builder& build) : build_(build) {}

  Box make(const GridBox& box) {
    Box result;
    for (const auto& [low, size] : llvm::zip(box.low, box.size)) {
      result.low.push_back(build_.snapshot(low.toExpr(build_)));
      result.high.push_back(build_.snapshot((low + size).toExpr(build_)));
    }
    return result;
  }

  Box hull(const Box& left, const Box& right) { return combine(left, right, Op::Minimum, Op::Maximum); }
  Box intersection(const Box& left, const Box& right) {
    return combine(left, right, Op::Maximum, Op::Minimum);
  }

  Box grow(const Box& box, const Offsets& margins, int64_t times) {
    return map(box, box, [&](const Expr* end, const Expr*, size_t dimension, bool isHigh) {
      return build_.add(end, build_.constant(margins[dimension] * (isHigh ? times : -times)));
    });
  }

  Box choose(const Expr* condition, const Box& then, const Box& otherwise) {
    return map(then, otherwise, [&](const Expr* left, const Expr* right, size_t, bool) {
      return build_.conditional(condition, left, right);
    });
  }

  const Expr* cellCount(const Box& box) {
    const Expr* count = build_.constant(1);
    for (const auto& [low, high] : llvm::zip(box.low, box.high))
      count =
          build_.multiply(count, build_.binary(Op::Maximum, build_.subtract(high, low), build_.constant(0)));
    return build_.snapshot(count);
  }

  /// The boxes that make up what `outer` has beyond `inner`.
  static std::vector<Box> slabs(Box outer, const Box& inner) {
    std::vector<Box> result;
    for (size_t dimension = 0; dimension < outer.low.size(); ++dimension) {
      result.emplace_back(outer).high[dimension] = inner.low[dimension];
      result.emplace_back(outer).low[dimension] = inner.high[dimension];
      outer.low[dimension] = inner.low[dimension];
      outer.high[dimension] = inner.high[dimension];
    }
    return result;
  }

 private:
  Box combine(const Box& first, const Box& second, Op low, Op high) {
    return map(first, second, [&](const Expr* left, const Expr* right, size_t, bool isHigh) {
      return build_.binary(isHigh ? high : low, left, right);
    });
  }

  Box map(const Box& left, const Box& right,
          llvm::function_ref<const Expr*(const Expr*, const Expr*, size_t, bool)> end) {
    Box result;
    for (size_t dimension = 0; dimension < left.low.size(); ++dimension) {
      result.low.push_back(build_.snapshot(end(left.low[dimension], right.low[dimension], dimension, false)));
      result.high.push_back(
          build_.snapshot(end(left.high[dimension], right.high[dimension], dimension, true)));
    }
    return result;
  }

  Builder& build_;
};

/// Writes the host's side. The middle of a large grid gets large tiles that test no bounds, and the slabs
/// around it small ones that do; a small grid is all one slab. So is any grid whose tiles are streamed.
class Tiler {
 public:
  Tiler(Region& region, const Stencil& stencil, const TileShape& small, const TileShape& large)
      : region_(region),
        stencil_(stencil),
        small_(small),
        large_(large),
        build_(region.build),
        geometry_(build_) {}

  /// Returns how many of the For's iterations the region then runs.
  const Expr* run(const StepControl* control) {
    build_.span = stencil_.sweeps.front().step->stmt->span;
    build_.block = &region_.before;
    const Expr* count = region_.frame().operands[0];
    if (stencil_.runsSingly) count = build_.snapshot(build_.binary(Op::And, count, number(-2)));
    placeArrays();
    const Expr* mostSteps = large_.streams ? number(large_.steps) : divideGrid();
    for (const GridSweep& sweep : stencil_.sweeps) {
      sourceLoops_ += sweep.step->stmt->loop->sourceLoops;
      region_.remark(*sweep.step,
                     "one kernel runs several iterations of the enclosing loop, on overlapped tiles");
    }
    control != nullptr ? runAhead(*control, count, mostSteps) : runAll(count, mostSteps);
    return count;
  }

 private:
  const Expr* number(int64_t value) { return build_.constant(value); }

  /// The iterations are spread evenly over an even number of launches, with any extra ones last.
  void runAll(const Expr* count, const Expr* mostSteps) {
    const Value all(build_, count);
    const Value launches(build_, build_.snapshot(all.divideUp(Value(build_, mostSteps) * 2) * 2));
    countSourceLoops(build_, all * sourceLoops_);
    const Block code = build_.collect([&] {
      const Value index(build_, build_.use(region_.frame().variable));
      launch_.steps = build_.snapshot((all + index) / launches);
      launch_.firstStep =
          build_.snapshot((index * (all / launches)) + (index - (launches - (all % launches))).max(0));
      launch_.isLast = build_.snapshot((index + 1).equals(launches));
      launch(index);
    });
    if (!stencil_.runsSingly) return replaceLoops(region_, launches, code);
    region_.resumes = true;
    replaceWriters(region_, launches, code, *stencil_.sweeps.back().step,
                   llvm::to_vector(llvm::make_second_range(spares_)));
  }

  /// A launch leaves its source as it was. If the host does not accept all of its iterations, it runs again
  /// with fewer; and one with none brings the result back from a spare buffer.
  void runAhead(const StepControl& control, const Expr* count, const Expr* mostSteps) {
    Emitter host(build_.program, build_.span, &region_.before);
    for (const Variable* total : stencil_.totals)
      launch_.totals.push_back(host.localArray(total->type, std::max(small_.steps, large_.steps)));
    const Value index = host.var(host.int64(0));
    const Value first = host.var(host.int64(0));
    const Value steps = host.var(host(mostSteps).min(count));
    const Value areAccepted = host.var(host.boolean(false));
    const uint32_t label = region_.frame().label = build_.program.makeLabel();
    const Block code = host.collect([&] {
      build_.block = host.block;
      launch_.steps = host.let(steps);
      launch_.firstStep = host.let(first);
      launch_.isLast = host.boolean(false);
      launch(host.let(index));
      const Value accepted = host.var(steps);
      host.branch(!areAccepted, [&] {
        host.assign(accepted, control.accept(host, host.let(steps), [&](size_t total, Value iteration) {
          return host.element(launch_.totals[total], {iteration});
        }));
        countSourceLoops(host, accepted * sourceLoops_);
      });
      host.branch(
          accepted.equals(steps),
          [&] {
            host.assign(index, index + 1);
            host.assign(first, first + accepted);
            host.assign(steps, areAccepted.select(host.int64(0), host(mostSteps).min(host(count) - first)));
          },
          [&] {
            host.assign(steps, accepted);
            host.assign(areAccepted, host.boolean(true));
          });
      host.branch(steps.equals(0) & !host(isOdd(host, index)), [&] { host.leave(label); });
    });
    replaceLoops(region_, number(INT64_MAX), code);
  }

  void placeArrays() {
    for (const GridSweep& sweep : stencil_.sweeps) launch_.sweeps.push_back(geometry_.make(sweep.box));
    cover_ = launch_.sweeps.front();
    for (const Box& box : launch_.sweeps) cover_ = geometry_.hull(cover_, box);
    // A spare buffer must also hold the unchanging cells that the sweeps read.
    cover_ = geometry_.grow(cover_, stencil_.reach, 1);

    for (const auto& [index, array] : llvm::enumerate(stencil_.arrays)) {
      const Box box = geometry_.make(array.box);
      std::optional<Box> written;
      for (const auto& [sweep, swept] : llvm::zip(stencil_.sweeps, launch_.sweeps)) {
        if (sweep.writes(index)) written = written ? geometry_.hull(*written, swept) : swept;
      }
      const Expr* descriptor = build_.use(array.descriptor);
      launch_.arrays.push_back(
          {descriptor, descriptor, box.low, geometry_.intersection(box, cover_), written.value_or(box)});
      if (array.kind == GridArray::Carried)
        spares_.emplace_back(index, SpareBuffer(region_, array.descriptor));
    }
  }

  /// Finds the interior, and returns the most iterations for a launch.
  const Expr* divideGrid() {
    const int64_t largeSteps = std::min(large_.steps, small_.steps);
    Box common = cover_;
    for (const auto& [sweep, box] : llvm::zip(stencil_.sweeps, launch_.sweeps)) {
      if (!sweep.isBorder()) common = geometry_.intersection(common, box);
    }
    for (const TileLaunch::Array& array : launch_.arrays)
      common = geometry_.intersection(common, array.loaded);
    // A border that is swept on its own lies at the very edge, if it is not outside.
    common = geometry_.grow(common, Offsets(stencil_.rank, 1), -1);
    const Box interior = geometry_.grow(common, stencil_.reach, -largeSteps);

    const Expr* isLarge =
        build_.binary(Op::LessEqual, number(kLargeGridCells), geometry_.cellCount(interior));
    const auto require = [&](const Expr* test) { isLarge = build_.binary(Op::And, isLarge, test); };
    for (size_t dimension = 0; dimension < stencil_.rank; ++dimension)
      require(build_.binary(Op::LessEqual,
                            build_.add(interior.low[dimension], number(large_.extent(dimension))),
                            interior.high[dimension]));
    for (const auto& [sweep, box] : llvm::zip(stencil_.sweeps, launch_.sweeps)) {
      if (sweep.isBorder())
        require(
            build_.binary(Op::Equal, geometry_.cellCount(geometry_.intersection(box, common)), number(0)));
    }
    hasInterior_ = build_.snapshot(isLarge);
    interior_ = geometry_.choose(hasInterior_, interior, {cover_.high, cover_.high});

    const Expr* isTiny = build_.binary(Op::LessEqual, geometry_.cellCount(cover_), number(kTinyGridCells));
    return build_.conditional(
        hasInterior_, number(largeSteps),
        build_.conditional(isTiny, number(small_.steps), number((small_.steps + 1) / 2)));
  }

  void launch(const Expr* index) {
    for (const auto& [position, spare] : spares_) {
      TileLaunch::Array& array = launch_.arrays[position];
      std::tie(array.source, array.target) = spare.roles(build_, index);
      array.stored = geometry_.choose(isOdd(build_, index), array.stored, array.loaded);
    }
    if (large_.streams) {
      launch_.outputs = {cover_};
      return appendStreamedTiles({build_, stencil_, large_, launch_});
    }
    TileLaunch middle = launch_;
    middle.outputs = {interior_};
    middle.isInterior = true;
    // An empty interior has no tiles, but their rims must still leave them a middle to divide by.
    middle.steps = build_.snapshot(build_.conditional(hasInterior_, launch_.steps, number(0)));
    launch_.outputs = Geometry::slabs(cover_, interior_);
    appendResidentTiles({build_, stencil_, small_, launch_}, {build_, stencil_, large_, middle});
  }

  Region& region_;
  const Stencil& stencil_;
  const TileShape& small_;
  const TileShape& large_;
  Builder build_;
  Geometry geometry_;
  TileLaunch launch_;
  std::vector<std::pair<size_t, SpareBuffer>> spares_;
  /// Every cell that a sweep uses, and those that large tiles store.
  Box cover_;
  Box interior_;
  const Expr* hasInterior_ = nullptr;
  int64_t sourceLoops_ = 0;
};

bool savesAnArray(const Stencil& stencil) {
  return llvm::any_of(stencil.arrays, [](const GridArray& array) {
    return array.kind == GridArray::Rewritten || array.kind == GridArray::Temporary;
  });
}

bool assumeWorthwhile(Region& region, const Stencil& stencil, const TileShape& large) {
  if (!region.assumeAtMost(2, Polynomial::atom(region.frame().operands[0]))) return false;
  region.assumptions.areGuesses |= large.streams || !region.frame().operands[0]->isConstant();
  if (!large.streams) return true;
  Polynomial cells = 1;
  for (const Polynomial& size : stencil.fullSweep().box.size) cells = cells * size;
  return region.assumeAtMost(kStreamedGridCells, cells);
}

}  // namespace

const Expr* tileTimeSteps(Region& region, const Borders& borders, const StepControl* control) {
  const Premises earlier = region.assumptions;
  std::optional<Stencil> stencil =
      findStencil(region, borders, control != nullptr ? control->totals() : std::vector<Variable*>());
  // Costly sweeps still gain by what they pass to each other.
  if (stencil && stencil->cost > kMaxCostOfTraffic * std::max(stencil->traffic, 2 * stencil->sweeps.size()))
    stencil->runsSingly = true;
  if (stencil && *llvm::max_element(stencil->reach) != 0 &&
      (!stencil->runsSingly || (control == nullptr && savesAnArray(*stencil)))) {
    const std::optional<TileShape> small = chooseTileShape(*stencil, TileSize::Small);
    const std::optional<TileShape> large = chooseTileShape(*stencil, TileSize::Large);
    if (small && large && assumeWorthwhile(region, *stencil, *large)) {
      const Expr* iterations = Tiler(region, *stencil, *small, *large).run(control);
      region.update();
      return iterations;
    }
  }
  region.assumptions = earlier;
  return nullptr;
}

}  // namespace toyc::lower

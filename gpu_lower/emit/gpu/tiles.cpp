#include "gpu_lower/emit/gpu/tiles.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/emit/gpu/matrix_steps.h"
#include "gpu_lower/emit/gpu/staging.h"
#include "gpu_lower/emit/gpu/task.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/tiles.h"
#include "gpu_lower/transform/kernels/guards.h"
#include "gpu_lower/transform/kernels/jam.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// One axis of the tile that a thread is working on. The values are int(32).
struct Placement {
  const TileAxis& axis;
  Value count;
  /// The first iteration that is this tile's to run.
  Value start;
  /// The thread's first iteration, relative to the tile's.
  Value inTile;
  JamAxis copies;
};

class Tiler {
 public:
  Tiler(Draft& draft, const Schedule& schedule, Version& version)
      : draft_(draft),
        schedule_(schedule),
        shape_(schedule.tile),
        version_(version),
        build_(draft.program(), draft.parallel.span, &version.code) {}

  void emitJammed(SplitBody& body, Variable* direction) {
    forEachTile(direction, [&](const Placement& x, const Placement& y) {
      const Value firstX = build_.let(x.start + x.inTile);
      const Value firstY = build_.let(y.start + y.inTile);
      place(body, {{{x, firstX}, {y, firstY}}});
      build_.labelled(StmtKind::Scope, [&](uint32_t done) {
        build_.branch(
            (firstX + x.copies.values.back() < x.count) & (firstY + y.copies.values.back() < y.count), [&] {
              build_.labelled(StmtKind::Scope, [&](uint32_t abandoned) {
                for (Substitution& copy : jam(build_, body, x.copies, y.copies, abandoned))
                  emitEffects(body, copy);
                build_.leave(done);
              });
            });
        oneAtATime(y, firstY, [&] {
          oneAtATime(x, firstX, [&] { emitIteration(build_, draft_.parallel, indices_, draft_.body()); });
        });
      });
    });
  }

  void emitStaged() {
    const Guard guard = (schedule_.skipsTiles ? takeGuard(draft_) : std::nullopt).value_or(Guard());
    forEachTile(nullptr, [&](const Placement& x, const Placement& y) {
      build_.branch(meets(guard, x, y), [&] { emitStagedTile(guard, x, y); });
      if (!guard.rest.empty()) emitRest(guard.rest, x, y);
    });
  }

 private:
  /// Runs a block for each iteration of the tile, with neighbouring threads along `x`.
  void emitRest(const Block& rest, const Placement& x, const Placement& y) {
    const int width = x.axis.extent();
    build_.stride(build_.thread(), build_.int32(int64_t{width} * y.axis.extent()),
                  build_.int32(shape_.threads()), [&](Value number) {
                    const Value column = build_.let(x.start + (number % width));
                    const Value row = build_.let(y.start + (number / width));
                    Exprs indices = indices_;
                    if (x.axis.dimension) indices[*x.axis.dimension] = column;
                    if (y.axis.dimension) indices[*y.axis.dimension] = row;
                    build_.branch((column < x.count) & (row < y.count),
                                  [&] { emitIteration(build_, draft_.parallel, indices, rest); });
                  });
  }

  /// Whether any iteration of the tile may be within the guard.
  Value meets(const Guard& guard, const Placement& x, const Placement& y) {
    Value result = build_(build_.boolean(true));
    for (const Affine& slack : guard.slacks) {
      Substitution corner;
      for (const auto& [index, value] : llvm::zip(draft_.parallel.loop->indices, indices_))
        corner[index] = value;
      for (const Placement* along : {&x, &y}) {
        if (!along->axis.dimension) continue;
        const Variable* index = draft_.index(*along->axis.dimension);
        corner[index] = along->start.wide() +
                        (slack.coefficient(index).constantTerm() > 0 ? along->axis.extent() - 1 : 0);
      }
      result = result & (build_(substitute(build_.program, slack.toExpr(build_), corner)) >= 0);
    }
    return result;
  }

  void emitStagedTile(const Guard& guard, const Placement& x, const Placement& y) {
    SplitBody body = splitBody(draft_, draft_.body());
    Value isWithin = build_(build_.boolean(true));
    if (shape_.loaders != 1) isWithin = build_.thread() < shape_.x.threads;
    for (const Affine& slack : guard.slacks) isWithin = isWithin & (build_(slack.toExpr(build_)) >= 0);
    body.effects = build_.collect([&] { build_.branch(isWithin, [&] { build_.append(body.effects); }); });
    const size_t run = storesNeighbours(body.effects, x.axis) ? static_cast<size_t>(x.axis.run) : 1;
    const auto originOf = [&](const Placement& along) {
      if (shape_.clamps) return along.start;
      draft_.require(along.count >= along.axis.extent());
      return build_.let(along.start.min(along.count - along.axis.extent()));
    };
    const StagedAxis stagedX = {originOf(x), x.inTile, x.copies.variable};
    const StagedAxis stagedY = {originOf(y), y.inTile, y.copies.variable};
    OperandFinder finder(draft_, body.computation);
    for (StagingSite& site : finder.sitesFor(shape_)) {
      OperandTiles tiles(draft_, shape_, stagedX, stagedY, std::move(site));
      shape_.stages != 0 ? stageForMatrixUnits(tiles, body.computation)
                         : stageOperands(tiles, body.computation);
    }
    version_.sharedBytes = draft_.sharedBytes;
    const Value firstX = build_.let(stagedX.origin + x.inTile);
    const Value firstY = build_.let(stagedY.origin + y.inTile);
    place(body, {{{x, firstX}, {y, firstY}}});
    std::vector<Substitution> copies;
    Block jammed = build_.collect([&] { copies = jam(build_, body, x.copies, y.copies, 0); });
    if (shape_.stages != 0) joinMatrixSteps(build_, shape_, jammed);
    build_.append(jammed);
    // How far from the thread's first iteration its own ones begin, or with clamps end.
    const Value edgeX = build_.let((shape_.clamps ? x.count : x.start) - firstX);
    const Value edgeY = build_.let((shape_.clamps ? y.count : y.start) - firstY);
    const auto isOwn = [&](size_t copy) {
      const size_t width = x.copies.values.size();
      const int64_t alongX = x.copies.values[copy % width];
      const int64_t alongY = y.copies.values[copy / width];
      return shape_.clamps ? (edgeX > alongX) & (edgeY > alongY) : (edgeX <= alongX) & (edgeY <= alongY);
    };
    for (size_t first = 0; first < copies.size(); first += run) {
      const auto singly = [&] {
        for (size_t copy = first; copy < first + run; ++copy)
          build_.branch(isOwn(copy), [&] { emitEffects(body, copies[copy]); });
      };
      run == 1 ? singly()
               : storeTogether(body.effects, llvm::ArrayRef(copies).slice(first, run),
                               isOwn(shape_.clamps ? first + run - 1 : first), singly);
    }
  }

  bool isTiled(size_t dimension) const {
    return llvm::is_contained(shape_.x.dimensions(), dimension) ||
           llvm::is_contained(shape_.y.dimensions(), dimension);
  }

  /// Tiles are numbered along x, then y, then the other dimensions, whose indices `visit` finds in
  /// `indices_`.
  void forEachTile(Variable* direction,
                   llvm::function_ref<void(const Placement& x, const Placement& y)> visit) {
    LaunchValues& launch = draft_.launch();
    Exprs counts;
    for (size_t dimension = 0; dimension < draft_.rank(); ++dimension) {
      if (!isTiled(dimension)) counts.push_back(draft_.count(dimension));
    }
    for (const TileAxis* axis : {&shape_.y, &shape_.x}) {
      draft_.require(countAlong(draft_, *axis) <= kNarrowCount);
      counts.push_back(launch.pin(countAlong(draft_, *axis).divideUp(axis->extent())));
    }
    Value tiles = build_.int64(1);
    for (const Expr* count : counts) tiles = tiles * count;
    tiles = launch.pin(tiles);
    draft_.require(tiles <= kNarrowCount);
    version_.blocks = {tiles, build_.int64(1)};
    version_.setThreads(build_, shape_.threads());
    version_.minBlocks = shape_.minBlocks;
    if (prefersFewThreads(draft_.parallel)) version_.waves = schedule_.waves;
    if (!shape_.y.dimension) counts.erase(counts.end() - 2);

    const auto runTile = [&](Value number) {
      Exprs parts = splitNumber(build_, launch, counts, number);
      const auto take = [&](const TileAxis& axis, Value thread) {
        const Value tile = axis.dimension ? build_(parts.back()) : build_.int32(0);
        if (axis.dimension) parts.pop_back();
        Variable* offset = build_.program.makeVariable({}, build_.types.integer());
        offset->isConstant = true;
        return Placement{axis,
                         countAlong(draft_, axis).narrow(),
                         build_.let(tile * axis.extent()),
                         axis.threads == 1 ? build_.int32(0) : thread * axis.run,
                         {offset, axis.offsets()}};
      };
      const Value thread = build_.thread();
      const int widthBits = std::countr_zero(static_cast<unsigned>(shape_.x.threads));
      const auto [alongX, alongY] = shape_.stages != 0
                                        ? placeForMatrixUnits(build_, shape_)
                                        : std::pair(thread & (shape_.x.threads - 1), thread >> widthBits);
      const Placement x = take(shape_.x, alongX);
      const Placement y = take(shape_.y, alongY);
      indices_.clear();
      for (size_t dimension = 0, next = 0; dimension < draft_.rank(); ++dimension)
        indices_.push_back(isTiled(dimension) ? nullptr
                                              : build_.convert(parts[next++], build_.types.integer()));
      visit(x, y);
    };
    const Value isBackwards = direction != nullptr ? takeTurn(direction) : build_(build_.boolean(false));
    const auto runTiles = [&] {
      if (version_.waves != 0)
        return build_.stride(build_.blockIndex(), tiles.narrow(), build_.gridSize(), runTile);
      runTile(isBackwards.select((tiles - 1).narrow() - build_.blockIndex(), build_.blockIndex()));
    };
    emitTask(build_, draft_.offload, draft_.parallel, version_, build_.int32(shape_.threads()), runTiles,
             isBackwards);
  }

  /// Whether this launch runs backwards. Tasks may race on the direction, as either is right.
  Value takeTurn(Variable* direction) {
    Emitter& host = draft_.launch().host;
    const Value isLarge = host(schedule_.alternates);
    const Value backwards = draft_.launch().pin(isLarge & host.use(direction));
    host.assign(host.use(direction), backwards.select(host.boolean(false), isLarge | host.use(direction)));
    return backwards;
  }

  /// Puts the body in terms of the offsets of a thread's iterations from its first.
  void place(SplitBody& body, const std::array<std::pair<const Placement&, Value>, 2>& axes) {
    Substitution substitution;
    const Block start = build_.collect([&] {
      for (const auto& [along, first] : axes) {
        const Value offset = build_(along.copies.variable);
        if (shape_.clamps) {
          placeAlong(build_, draft_, along.axis, (first + offset.narrow()).min(along.count - 1),
                     substitution);
        } else if (along.axis.dimension) {
          substitution[draft_.index(*along.axis.dimension)] = first.wide() + offset;
        }
      }
    });
    Value number = build_.int64(0);
    for (size_t dimension = 0; dimension < draft_.rank(); ++dimension) {
      const Expr* index =
          substitution.try_emplace(draft_.index(dimension), indices_[dimension]).first->second;
      number = (number * draft_.count(dimension)) + index;
    }
    const bool needsNumber = mayFail(body.effects) || anyStmt(body.effects, [](const Stmt& stmt) {
                               return stmt.is(Intrinsic::Output);
                             });
    body.computation = clone(build_.program, body.computation, substitution);
    body.computation.insert(body.computation.begin(), start.begin(), start.end());
    body.effects = build_.collect([&] {
      if (needsNumber) build_.setIteration(number);
      build_.append(clone(build_.program, body.effects, substitution));
    });
  }

  void emitEffects(const SplitBody& body, Substitution& copy) {
    build_.append(clone(build_.program, body.effects, copy));
  }

  void oneAtATime(const Placement& along, Value first, Emit body) {
    if (!along.axis.dimension) return body();
    const std::vector<int64_t>& offsets = along.copies.values;
    const Value step = build_.int32(offsets.size() > 1 ? offsets[1] : 1);
    build_.stride(first, build_.let(along.count.min(first + (offsets.back() + 1))), step, [&](Value index) {
      indices_[*along.axis.dimension] = index;
      body();
    });
  }

  /// Whether the effects are plain stores of scalars, of which a thread's run makes one widest access.
  bool storesNeighbours(const Block& effects, const TileAxis& x) {
    AffineAnalysis analysis(draft_.program(), draft_.parallel);
    return x.dimension && x.outer.empty() && x.run > 1 && llvm::all_of(effects, [&](const Stmt* stmt) {
             if (stmt->kind != StmtKind::Assign) return false;
             const BufferAccess store = draft_.resolve(stmt->operands[0]);
             const Type* type = stmt->operands[0]->type;
             const std::optional<Affine> offset = store ? analysis.analyze(store.offset) : std::nullopt;
             return offset && type->isNumber() && layoutOf(type).size * x.run <= kWidestAccess &&
                    offset->coefficient(draft_.index(*x.dimension)) == 1 &&
                    !anyExpr(stmt->operands[1], isLoad);
           });
  }

  void storeTogether(const Block& stores, llvm::ArrayRef<Substitution> copies, Value areOwn, Emit singly) {
    Program& program = build_.program;
    std::vector<std::pair<const Expr*, const Expr*>> wide;
    Value fits = areOwn;
    for (const Stmt* store : stores) {
      Exprs values;
      for (const Substitution& copy : copies) values.push_back(substitute(program, store->operands[1], copy));
      const Expr* vector = build_.tuple(std::move(values));
      const Value address = build_.let((*substitute(program, store->operands[0], copies.front()))[0]);
      fits =
          fits & (address.reinterpret(build_.types.integer()) & (layoutOf(vector->type).size - 1)).equals(0);
      wide.emplace_back(build_.dereference(address.to(build_.types.pointer(vector->type, false)),
                                           kGlobalMemory | kAlignedToSize),
                        vector);
    }
    build_.branch(
        fits,
        [&] {
          for (const auto& [place, vector] : wide) build_.assign(place, vector);
        },
        singly);
  }

  Draft& draft_;
  const Schedule& schedule_;
  const BlockTile& shape_;
  Version& version_;
  Emitter build_;
  /// The loop's indices in the code that is being emitted.
  Exprs indices_;
};

}  // namespace

void mapToJammedTiles(Draft& draft, SplitBody body, const Schedule& schedule, Variable* direction,
                      Version& version) {
  Tiler(draft, schedule, version).emitJammed(body, direction);
}

void mapToStagedTiles(Draft& draft, const Schedule& schedule, Version& version) {
  Tiler(draft, schedule, version).emitStaged();
}

}  // namespace toyc::lower

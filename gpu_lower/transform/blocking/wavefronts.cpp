#include "gpu_lower/transform/blocking/wavefronts.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <array>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/abandon.h"
#include "gpu_lower/transform/blocking/feed.h"
#include "gpu_lower/transform/blocking/inspector.h"
#include "gpu_lower/transform/launches.h"
#include "gpu_lower/transform/regions/spare_buffers.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A thread to each position runs the steps. The others only help to move the tile.
constexpr int64_t kPositions = 64;
constexpr int64_t kThreads = 512;
constexpr int64_t kSharedBytes = int64_t{44} << 10;
constexpr int64_t kMostFedBytes = 17;
constexpr int64_t kFarthest = 4;
constexpr uint8_t kLoadsInFlight = 32;
/// Tiles are worth their while if they save all but one launch in this many.
constexpr int64_t kLeastSaving = 6;

/// In steps, and in positions.
using Distance = std::array<int64_t, 2>;

/// An array that the loop writes, one cell in each iteration.
struct Table {
  const Access* store = nullptr;
  /// How each subscript moves with the step and the position.
  std::array<Distance, 2> map = {};
  /// Each access, and how far back the iteration is that stores its cell.
  std::vector<std::pair<const Expr*, Distance>> taps;
  const Expr* shared = nullptr;
};

class Wavefronts {
 public:
  Wavefronts(Region& region, Stmt& loop)
      : region_(region),
        loop_(loop),
        build_(region.build.program, loop.span),
        step_(region.frame().variable),
        position_(build_.makeCounter()) {}

  const Expr* run() {
    if (!findStart()) return nullptr;
    build_.block = &region_.prelude;
    const Value least = build_.var(build_.constant(kNarrow));
    const Value end = build_.var(build_.constant(-kNarrow));
    describe();
    if (!findTables() || !chooseSkew()) return nullptr;
    const Expr* start = start_.toExpr(build_);
    const Expr* count = loop_.operands[0];
    const bool isInspected =
        inspectSteps(region_, isRepeatable() ? Daring::Careful : Daring::Hopeful,
                     [&](Emitter& build, const Substitution& step) {
                       const Value first =
                           build.let(substitute(build.program, build(start) + (build(step_) * skew_), step));
                       build.assign(least, first.min(least));
                       build.assign(end, (first + substitute(build.program, count, step)).max(end));
                     });
    if (!isInspected || !llvm::is_contained(region_.body(), &loop_) || !findStart()) return nullptr;
    describe();
    if (!findTables() || (mayFail(body_) && !isRepeatable())) return nullptr;
    feed_ = splitFeed(build_, body_, [&](const Expr* expr) { return isTap(expr); });
    if (!fitSharedMemory()) return nullptr;
    return emit(build_.let(least), build_.let(end));
  }

 private:
  static constexpr int64_t kNarrow = int64_t{1} << 29;

  Substitution definitions() {
    Substitution constants;
    for (const Stmt* stmt : findStepConstants(region_)) constants[stmt->variable] = stmt->operands[0];
    return constants;
  }

  /// The position of a step's first iteration, which need not be affine: what the store has of that kind.
  bool findStart() {
    AffineAnalysis inStep(build_.program, loop_, definitions());
    start_ = 0;
    for (const Access& access : describeNest(loop_, inStep).accesses) {
      for (const Subscript& subscript : access.writes ? access.subscripts : std::vector<Subscript>()) {
        if (std::abs(subscript.stride) != 1) continue;
        for (const Polynomial::Term& term : subscript.offset.terms()) {
          if (term.atoms.size() == 1 && !region_.analysis().analyze(term.atoms[0]))
            start_ = start_ + (Polynomial::atom(term.atoms[0]) * (term.factor * subscript.stride));
        }
        return true;
      }
    }
    return false;
  }

  /// Makes the body one of a loop over steps and positions.
  void describe() {
    Variable* index = loop_.loop->indices[0];
    body_ = build_.collect([&] {
      build_.declare(index, build_(position_) - start_.toExpr(build_));
      build_.append(loop_.blocks[kBody]);
    });
    Substitution renamed;
    body_ = clone(build_.program, body_, renamed);
    Stmt copy = loop_;
    ParallelLoop counted = *loop_.loop;
    counted.indices = {renamed[index]->variable};
    copy.loop = &counted;
    copy.blocks[kBody] = Block(body_.begin() + 1, body_.end());
    AffineAnalysis analysis(build_.program, copy, definitions());
    forEachStmt(copy.blocks[kBody], [&](Stmt& stmt) {
      forEachOperand(stmt, [&](const Expr*& operand) {
        operand = analysis.rebase(operand, counted.indices[0], build_.use(position_), start_);
      });
    });
    simplify(build_.program, body_);
    counted.indices = {step_, position_};
    Stmt* whole = build_.program.make(copy);
    whole->loop = build_.program.make(counted);
    whole->operands.assign(2, region_.frame().operands[0]);
    whole->blocks[kBody] = body_;
    AffineAnalysis inWhole(build_.program, *whole, definitions());
    nest_ = describeNest(*whole, inWhole);
  }

  bool findTables() {
    tables_.clear();
    for (const Access& access : nest_.accesses) {
      if (access.writes && !tables_.contains(access.array) && !addTable(access)) return false;
    }
    for (const Access& access : nest_.accesses) {
      if (tables_.contains(access.array) && !addTap(tables_[access.array], access)) return false;
    }
    return !tables_.empty() && !nest_.isOpaque && !anyStmt(body_, isAtomic);
  }

  bool addTable(const Access& store) {
    Table table{.store = &store};
    if (store.positions.size() != 2) return false;
    for (const auto& [row, position] : llvm::zip(table.map, store.positions)) {
      if (!position || !position->narrowings.empty()) return false;
      for (const Affine::Term& term : position->terms) {
        const int64_t factor = term.coefficient.constant().value_or(kFarthest);
        if ((term.counter != step_ && term.counter != position_) || std::abs(factor) >= kFarthest)
          return false;
        row[term.counter == step_ ? 0 : 1] = factor;
      }
    }
    tables_[store.array] = table;
    return std::abs(determinantOf(table)) == 1;
  }

  static int64_t determinantOf(const Table& table) {
    return (table.map[0][0] * table.map[1][1]) - (table.map[0][1] * table.map[1][0]);
  }

  static bool addTap(Table& table, const Access& access) {
    Distance gap = {};
    for (const auto& [each, own, stored] : llvm::zip(gap, access.positions, table.store->positions)) {
      const std::optional<int64_t> known =
          own && stored && own->narrowings.empty() && own->terms == stored->terms
              ? (stored->offset - own->offset).constant()
              : std::nullopt;
      if (!known || *known < -kFarthest || *known > kFarthest) return false;
      each = *known * determinantOf(table);
    }
    const Distance distance = {(table.map[1][1] * gap[0]) - (table.map[0][1] * gap[1]),
                               (table.map[0][0] * gap[1]) - (table.map[1][0] * gap[0])};
    table.taps.emplace_back(access.element, distance);
    return distance == Distance{} || (distance[0] != 0 && !access.writes);
  }

  /// A cell is read after it is stored, or before: either way no tile may depend on a later one.
  bool chooseSkew() {
    for (const auto& [array, table] : tables_) {
      for (const auto& [element, distance] : table.taps) {
        if (distance[0] != 0) skew_ = std::max(skew_, llvm::divideCeilSigned(-distance[1], distance[0]));
      }
    }
    for (const auto& [array, table] : tables_) {
      for (const auto& [element, distance] : table.taps) {
        for (const auto& [before, after, each] : llvm::zip(before_, after_, skewed(distance))) {
          before = std::max(before, each);
          after = std::max(after, -each);
        }
      }
    }
    return before_[0] != 0;
  }

  bool fitSharedMemory() {
    int64_t cellBytes = 0;
    for (const Variable* array : llvm::make_first_range(tables_))
      cellBytes += layoutOf(array->type->element).size;
    int64_t fedBytes = 1;
    for (const Variable* value : feed_.values) fedBytes += layoutOf(value->type).size;
    if (fedBytes > kMostFedBytes) {
      feed_ = {.rest = body_};
      fedBytes = 1;
    }
    while (steps_ > kLeastSaving &&
           (roomFor(window()) * cellBytes) + ((steps_ + 1) * kPositions * fedBytes) > kSharedBytes)
      steps_ /= 2;
    return steps_ > kLeastSaving;
  }

  bool isTap(const Expr* expr) const { return isHeapElement(expr) && tables_.contains((*expr)[0]->variable); }

  Distance skewed(Distance distance) const { return {distance[0], distance[1] + (skew_ * distance[0])}; }
  int64_t pitch() const { return (kPositions + before_[1] + after_[1]) | 1; }

  /// Whether it reads no cell that it has yet to store, so that running it again gives the same.
  bool isRepeatable() const {
    return after_[0] == 0 && llvm::none_of(nest_.accesses, [&](const Access& access) {
             return access.reads && tables_.contains(access.array) &&
                    access.positions == tables_.find(access.array)->second.store->positions;
           });
  }

  const Expr* emit(Value least, Value end) {
    const Value count = build_(region_.frame().operands[0]);
    const Value along = build_.let(count.divideUp(steps_));
    const Value across = build_.let((end - least).max(1).divideUp(kPositions));
    region_.assumptions.require((least > -kNarrow) & (end < kNarrow) & (count < kNarrow) &
                                ((along + across) * kLeastSaving <= count));
    for (const auto& [array, table] : tables_) {
      for (const unsigned dimension : {0, 1})
        region_.assumptions.require(build_(build_.arraySize(build_.use(array), dimension)) > 0);
    }
    const Expr* failed =
        mayFail(body_) ? makeScratchArray(region_, build_.types.boolean(), {build_.constant(1)}) : nullptr;
    failed_ = failed != nullptr ? build_.element(failed, {build_.constant(0)}) : nullptr;
    build_.block = &region_.before;
    if (failed_ != nullptr)
      appendKernel(build_, {build_.constant(1)},
                   [&](const Exprs&) { build_.assign(failed_, build_.boolean(false)); });
    constants_ = findStepConstants(region_);
    region_.noteArrays();
    region_.remarks.emplace_back(
        loop_.span, "a launch runs a diagonal of tiles, each of several iterations of the enclosing loop");
    Variable* diagonal = build_.makeCounter();
    const Block launch = build_.collect([&] {
      const Value firstTile = build_.let((build_(diagonal) - (along - 1)).max(0));
      const Value tiles = (across - 1).min(build_(diagonal)) - firstTile + 1;
      appendBlocks(build_, tiles, kThreads, [&] {
        const Value tile = build_.let(firstTile + build_.blockIndex());
        firstStep_ = build_.let(((build_(diagonal) - tile) * steps_).narrow());
        firstPosition_ = build_.let((least + (tile * kPositions)).narrow());
        emitTile(build_.let((count.narrow() - firstStep_).min(steps_)));
      });
    });
    region_.frame().variable = diagonal;
    region_.frame().operands[0] = along + across - 1;
    region_.body() = launch;
    if (failed_ == nullptr) return count;
    // Before the flag is freed.
    const Block frees = std::exchange(region_.after, {});
    build_.block = &region_.after;
    const Value done = build_.let(build_(failed_).select(build_.constant(0), count));
    build_.append(frees);
    return done;
  }

  /// Declares the step, the position and the step's constants for a cell of the tile, and returns whether the
  /// loop has that iteration.
  Value enter(Value row, Value column, Substitution& renamed) {
    const Value step = build_.let(build_(firstStep_) + row);
    renamed[step_] = build_.let(step.wide());
    renamed[position_] = build_.let((build_(firstPosition_) + column - (step * skew_)).wide());
    build_.append(clone(build_.program, constants_, renamed));
    const Expr* test =
        build_.binary(Op::InRange, build_(position_) - start_.toExpr(build_), loop_.operands[0]);
    return build_(substitute(build_.program, test, renamed));
  }

  Distance window() const { return {steps_ + before_[0] + after_[0], kPositions + before_[1] + after_[1]}; }
  /// With a spare cell for each thread.
  int64_t roomFor(Distance size) const { return (size[0] * pitch()) + kThreads; }
  Value slotOf(Value row, Value column) const { return ((row + before_[0]) * pitch()) + column + before_[1]; }

  /// Visits the cells of a rectangle, with neighbours in memory on neighbouring threads.
  void forEachCell(
      const Table& table, Distance first, Distance size,
      llvm::function_ref<void(Value row, Value isInLoop, const Exprs& positions, Value cell)> visit) {
    const size_t fast = table.map[0][0] == table.map[0][1] * skew_ ? 0 : 1;
    const Type* natural = build_.types.integer(32, false);
    const int64_t cells = size[0] * size[1];
    build_
        .repeat(build_.int32((cells + kThreads - 1) / kThreads),
                [&](const Expr* turn) {
                  const Value number = build_.let((build_(turn) * kThreads) + build_.thread());
                  const std::array parts = {(number.to(natural) % size[fast]).narrow(),
                                            (number.to(natural) / size[fast]).narrow()};
                  const Value row = build_.let(parts[fast] + first[0]);
                  const Value column = build_.let(parts[1 - fast] + first[1]);
                  Substitution renamed;
                  const Value isInLoop = enter(row, column, renamed);
                  Exprs positions;
                  for (const std::optional<Affine>& position : table.store->positions)
                    positions.push_back(build_.let(
                        substitute(build_.program, position.value_or(Affine()).toExpr(build_), renamed)));
                  visit(row, isInLoop & (number < cells), positions,
                        build_(table.shared)[(number < cells)
                                                 .select(slotOf(row, column),
                                                         build_.thread() + (roomFor(window()) - kThreads))]);
                })
        ->unrolling = kLoadsInFlight;
  }

  void emitTile(Value steps) {
    const Distance size = window();
    for (auto& [array, table] : tables_) {
      table.shared = build_.sharedArray(array->type->element, roomFor(size));
      forEachCell(table, {-before_[0], -before_[1]}, size, [&](Value, Value, Exprs positions, Value cell) {
        // Another cell stands in for one that does not exist.
        for (const auto& [dimension, position] : llvm::enumerate(positions))
          position = build_(position).min(build_(build_.arraySize(build_.use(array), dimension)) - 1).max(0);
        build_.assign(cell, build_.element(build_.use(array), positions));
      });
    }
    const Value runs = build_.sharedArray(build_.types.boolean(), (steps_ + 1) * kPositions);
    std::vector<Value> fed;
    for (const Variable* value : feed_.values)
      fed.push_back(build_.sharedArray(value->type, steps_ * kPositions));
    feedTile(steps, runs, fed);
    build_.barrier();
    // A step's flag is read a step early, so that only one read of shared memory lies between two barriers.
    const Value column = build_.let(build_.thread().min(kPositions - 1));
    const Value runsNext = build_.var(runs[column]);
    build_.times(steps, [&](Value row) {
      build_.branch(build_.thread() < kPositions, [&] {
        const Value runsNow = build_.let(runsNext);
        build_.assign(runsNext, runs[((row + 1) * kPositions) + column]);
        build_.branch(runsNow, [&] { runStep(row, fed); });
      });
      build_.barrier();
    });
    for (const auto& [array, table] : tables_) {
      forEachCell(table, {0, 0}, {steps_, kPositions},
                  [&](Value row, Value isInLoop, const Exprs& positions, Value cell) {
                    // An iteration that stores nothing, or fails, may stand for a cell that does not exist.
                    for (const auto& [dimension, position] : llvm::enumerate(positions))
                      isInLoop = isInLoop & build_.binary(Op::InRange, position,
                                                          build_.arraySize(build_.use(array), dimension));
                    build_.branch(isInLoop & (row < steps),
                                  [&] { build_.assign(build_.element(build_.use(array), positions), cell); });
                  });
    }
  }

  /// All the threads do what does not depend on the tables, and note which cells have an iteration to finish.
  void feedTile(Value steps, Value runs, llvm::ArrayRef<Value> fed) {
    build_.repeat(build_.int32((steps_ * kPositions) / kThreads), [&](const Expr* turn) {
      const Value cell = build_.let((build_(turn) * kThreads) + build_.thread());
      const Value row = build_.let(cell >> std::countr_zero(static_cast<uint64_t>(kPositions)));
      Substitution renamed;
      const Value isInLoop = enter(row, cell & (kPositions - 1), renamed);
      build_.assign(runs[cell], build_.boolean(false));
      build_.branch(isInLoop & (row < steps), [&] {
        appendNotingFailures(build_.collect([&] {
          build_.append(clone(build_.program, feed_.ahead, renamed));
          for (const auto& [value, array] : llvm::zip(feed_.values, fed))
            build_.assign(array[cell], renamed[value]);
          build_.assign(runs[cell], build_.boolean(true));
        }));
      });
    });
  }

  void runStep(Value row, llvm::ArrayRef<Value> fed) {
    Substitution renamed;
    enter(row, build_.thread(), renamed);
    for (const auto& [value, array] : llvm::zip(feed_.values, fed))
      renamed[value] = build_.let(array[(row * kPositions) + build_.thread()]);
    const Block body = clone(build_.program, feed_.rest, renamed);
    for (auto& [array, table] : tables_) {
      for (const auto& [element, distance] : table.taps) {
        const Distance back = skewed(distance);
        const Expr* tap = substitute(build_.program, element, renamed);
        const Expr* cell = build_(table.shared)[slotOf(row - back[0], build_.thread() - back[1])];
        rewrite(build_.program, body, [&](const Expr* expr) { return equal(expr, tap) ? cell : expr; });
      }
    }
    appendNotingFailures(body);
  }

  void appendNotingFailures(Block code) {
    if (!mayFail(code)) return build_.append(code);
    build_.labelled(StmtKind::Scope, [&](uint32_t done) {
      build_.labelled(StmtKind::Scope, [&](uint32_t abandoned) {
        abandonAtFailures(build_, code, abandoned);
        build_.append(code);
        build_.leave(done);
      });
      build_.assign(failed_, build_.boolean(true));
    });
  }

  Region& region_;
  Stmt& loop_;
  Emitter build_;
  Variable* step_;
  /// `start_` plus the loop's index.
  Variable* position_;
  Polynomial start_;
  Block constants_;
  Block body_;
  Feed feed_;
  Nest nest_;
  llvm::MapVector<Variable*, Table> tables_;
  /// A tile's columns are positions plus this many times the step.
  int64_t skew_ = 0;
  int64_t steps_ = 64;
  /// How many rows and columns around a tile it reads.
  Distance before_ = {};
  Distance after_ = {};
  const Expr* failed_ = nullptr;
  /// Of the block's tile, as int(32)s.
  const Expr* firstStep_ = nullptr;
  const Expr* firstPosition_ = nullptr;
};

}  // namespace

const Expr* tileWavefronts(Region& region) {
  const Block constants = findStepConstants(region);
  const Nest* loop = nullptr;
  for (const Nest& step : region.steps()) {
    if (step.stmt->kind == StmtKind::Check || llvm::is_contained(constants, step.stmt)) continue;
    if (!step.isLoop() || std::exchange(loop, &step) != nullptr) return nullptr;
  }
  if (loop == nullptr || loop->isOpaque || loop->isScan() || loop->stmt->operands.size() != 1 ||
      !loop->stmt->loop->reductions.empty() || !loop->stmt->blocks[kSetup].empty() ||
      !llvm::all_of(loop->variables, isTimeless) || !region.assumeNoAliases(*loop, *loop))
    return nullptr;
  return Wavefronts(region, *loop->stmt).run();
}

}  // namespace toyc::lower

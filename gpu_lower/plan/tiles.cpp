#include "gpu_lower/plan/tiles.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <tuple>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/variation.h"
#include "gpu_lower/plan/cost.h"
#include "gpu_lower/plan/operands.h"
#include "gpu_lower/transform/kernels/guards.h"
#include "gpu_lower/transform/kernels/own_rows.h"
#include "gpu_lower/transform/kernels/split_body.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// The most instructions that jamming may make of a body, or of one step of a staged loop.
constexpr size_t kJammedSize = 1200;
constexpr size_t kStagedSize = 2600;
/// The most bytes of registers for the values that a thread's iterations carry through a staged loop.
constexpr int64_t kTileBytes = 512;
/// The most bytes of registers for all that the iterations of a jammed thread hold during an inner loop.
constexpr int64_t kJammedBytes = 384;
constexpr int kShortestStagedLoop = 8;
constexpr int kStagedStepsToOther = 4;

/// The dimension along which the loop's first store is contiguous; by default the last.
size_t storeDimension(const Draft& draft) {
  AffineAnalysis analysis(draft.program(), draft.parallel);
  for (const Stmt* stmt : draft.body()) {
    const BufferAccess store =
        stmt->kind == StmtKind::Assign ? draft.resolve(stmt->operands[0]) : BufferAccess{};
    const std::optional<Affine> offset = store ? analysis.analyze(store.offset) : std::nullopt;
    for (size_t dimension = draft.rank(); offset && dimension-- > 0;) {
      if (isUnit(offset->coefficient(draft.index(dimension)))) return dimension;
    }
  }
  return draft.rank() - 1;
}

class StagedChooser {
 public:
  StagedChooser(const Draft& draft, Device& device, bool isGuarded)
      : draft_(draft),
        isGuarded_(isGuarded),
        device_(device),
        host_(draft.launch().host),
        body_(splitBody(draft, draft.body())),
        finder_(draft, body_.computation),
        total_(countIterations(draft.launch(), draft.parallel)),
        x_(storeDimension(draft)) {}

  std::vector<TileChoice> choose() {
    for (size_t y = draft_.rank(); choices_.empty() && y-- > 0;) {
      if (y == x_) continue;
      if (const auto site = finder_.inLoop({x_}, {y})) shareBothWays(*site, y);
      if (const auto site = finder_.transposed({x_}, {y}); site && choices_.empty()) transpose(*site, y);
    }
    if (const auto site = finder_.inLoop({x_}, {}); site && choices_.empty())
      site->has(Pattern::Window) ? slideWindow(*site) : streamRows(*site);
    return std::move(choices_);
  }

 private:
  static int runFor(const StagingSite& site) {
    return static_cast<int>(std::clamp<int64_t>(kWidestAccess / site.widestElement(), 1, 4));
  }

  /// Lays along an axis each further dimension with which only that axis's operands move.
  void joinDimensions(const StagingSite& site, BlockTile& shape) const {
    for (size_t dimension = 0; dimension < draft_.rank() && !isGuarded_; ++dimension) {
      const auto movesOnly = [&](Pattern pattern) {
        return llvm::all_of(site.operands, [&](const Operand& operand) {
          return operand.offset.coefficient(draft_.index(dimension)).isZero() != (operand.pattern == pattern);
        });
      };
      if (dimension == shape.x.dimension || dimension == shape.y.dimension) continue;
      if (movesOnly(Pattern::AlongX)) shape.x.outer.push_back(dimension);
      if (movesOnly(Pattern::AlongY)) shape.y.outer.push_back(dimension);
    }
  }

  void shareBothWays(const StagingSite& site, size_t y) {
    if (!site.has(Pattern::AlongX) || !site.has(Pattern::AlongY)) return;
    const int64_t carried = std::max(carriedBytes(*site.loops.front()), site.widestElement());
    BlockTile shape{.x = {x_}, .y = {y}, .depth = 16, .unroll = 4};
    if (!site.mask) joinDimensions(site, shape);
    const bool isIrregular = site.loops.size() > 1 || !shape.x.outer.empty() || !shape.y.outer.empty();
    const auto offer = [&](std::array<int, 2> threads, std::array<int, 2> copies, Value fewestBlocks,
                           Value suits) {
      std::tie(shape.y.threads, shape.x.threads) = std::tuple_cat(threads);
      std::tie(shape.y.copies, shape.x.copies) = std::tuple_cat(copies);
      if (carried * copies[0] * copies[1] > kTileBytes) return;
      // The smallest tile is worth its while even if it is a quarter full.
      const int eighths = fewestBlocks->isConstant() ? 2 : 5;
      shape.clamps = isIrregular || (shape.stages == 0 && fewestBlocks->isConstant());
      for (const TileAxis* axis : {&shape.x, &shape.y})
        suits = suits & (countAlong(draft_, *axis) >= axis->extent() * eighths / 8);
      add(site, shape, suits & (total_ >= fewestBlocks * shape.x.extent() * shape.y.extent()),
          "operands that rows and columns share pass through shared memory, into a tile of registers");
    };
    const bool usesMatrixUnits = site.suitsMatrixUnits();
    if (usesMatrixUnits) {
      shape.x.run = 2;
      shape.stages = 3;
      shape.minBlocks = 3;
      offer({16, 8}, {4, 8}, host_.int64(1), device_.hasMatrixUnits());
      shape.stages = 0;
    }
    shape.x.run = shape.y.run = runFor(site);
    const Value always = host_(host_.boolean(true));
    shape.minBlocks = carried <= 4 ? 2 : 1;
    if (carried <= 4) {
      // A tile that joins dimensions is mostly of a few filters, whose number need not be a power of two.
      const Value rows = countAlong(draft_, shape.y);
      const Value isShort = isIrregular ? rows.divideUp(32) * 5 <= rows.divideUp(128) * 16 : !always;
      offer({8, 16}, {16, 8}, device_.busyBlocks() * 2, !isShort);
      shape.minBlocks = 3;
      if (isIrregular) offer({4, 32}, {8, 8}, device_.busyBlocks() * 2, isShort);
    }
    // A step that chooses needs registers for both values.
    const bool chooses = anyExpr(site.step, [](const Expr* expr) { return expr->op == Op::Conditional; });
    if (carried > 4 && !usesMatrixUnits && !chooses) offer({16, 16}, {8, 8}, device_.busyBlocks(), always);
    shape.minBlocks = carried * 16 <= kTileBytes / 2 ? 2 : 1;
    offer({16, 16}, {4, 4}, host_.int64(1), always);
  }

  void slideWindow(const StagingSite& site) {
    const int run = runFor(site);
    add(site, {.x = {x_, 128, 2 * run, run}, .depth = 128, .unroll = 16}, host_.boolean(true),
        "a window slides over shared memory, and each element loaded serves several iterations");
  }

  void streamRows(const StagingSite& site) {
    const bool coalesces = llvm::all_of(site.operands, [&](const Operand& operand) {
      return operand.pattern == Pattern::Uniform || isUnit(operand.offset.coefficient(draft_.index(x_)));
    });
    const auto streams =
        llvm::count_if(site.operands, [](const Operand& one) { return one.pattern == Pattern::AlongX; });
    const int depth = streams * site.widestElement() <= 16 ? 32 : 16;
    const char* remark = "an inner loop's operands stream through shared memory, in coalesced loads";
    // Few rows leave room for longer pieces of each, which memory serves faster, and for warps that only
    // load.
    const Value areFew = (total_ <= device_.busyThreads() * 3 / 4) & (host_(site.count) >= 4 * depth);
    const int rows = coalesces ? kWarpSize : kWarpSize / 2;
    const int longer = !coalesces && streams * site.widestElement() <= 8 ? 4 : 2;
    // With somewhat more rows the two shapes are close, and timing decides.
    const Value areClose = (total_ <= device_.busyThreads() * 2) & (host_(site.count) >= 64 * depth);
    add(site, {.x = {x_, rows}, .depth = longer * depth, .unroll = 8, .loaders = 128 / rows},
        coalesces ? areFew : areFew | areClose, remark);
    add(site, {.x = {x_, kWarpSize}, .depth = depth, .unroll = 8},
        (!areFew) & (host_(site.count) >= depth) &
            (coalesces ? total_ <= device_.busyThreads() * 2 : host_(host_.boolean(true))),
        remark);
  }

  void transpose(const StagingSite& site, size_t y) {
    if (anyStmt(body_.computation, isLoop)) return;
    const int64_t bytes = site.widestElement() * std::ssize(site.operands);
    add(site, {.x = {x_, 32, bytes <= 4 ? 2 : 1}, .y = {y, 8, bytes <= 16 ? 8 : 4}}, host_.boolean(true),
        "operands that are read across rows are transposed in shared memory");
  }

  /// How many steps the loops have whose loads a tile would make for each of its many iterations.
  Value stepsLeftOutOf(const BlockTile& shape) {
    const std::vector<StagingSite> sites = finder_.sitesFor(shape);
    Value steps = host_.int64(0);
    for (Stmt* stmt : body_.computation) {
      const auto isStaged = [&](const Stmt& inner) {
        return llvm::any_of(sites, [&](const StagingSite& site) { return site.loops.front() == &inner; });
      };
      if (stmt->kind != StmtKind::For || anyStmt({stmt}, isStaged) || !anyExpr(stmt->blocks[0], isLoad))
        continue;
      if (const Expr* count = finder_.countOf(*stmt)) steps = steps + count;
    }
    return steps;
  }

  void add(const StagingSite& site, BlockTile shape, const Expr* pays, std::string remark) {
    const auto copies = static_cast<size_t>(shape.x.copies) * static_cast<size_t>(shape.y.copies);
    const int64_t room = shape.stages != 0 ? kMatrixSharedBytes : kStagedSharedBytes;
    if (!site.loops.empty()) {
      const size_t size = shape.stages != 0 ? 0 : copies * estimateSize(site.step);
      while (shape.unroll > 1 && size * static_cast<size_t>(shape.unroll) > kStagedSize) shape.unroll /= 2;
      if (stagedBytes(site, shape) > room) shape.depth /= 2;
      pays = host_(pays) & (host_(site.count) >= kShortestStagedLoop);
    }
    if (shape.y.dimension && !site.loops.empty())
      pays = host_(pays) & (host_(site.count) / kStagedStepsToOther >= stepsLeftOutOf(shape));
    if (shape.stages != 0) pays = host_(pays) & (device_.sharedBytes() >= room + (kStagedSharedBytes / 8));
    if (stagedBytes(site, shape) > room || pays->isConstant(0) ||
        copies * estimateSize(draft_.body()) > 4 * kStagedSize)
      return;
    choices_.push_back({{.mapping = Mapping::Staged, .tile = shape}, pays, std::move(remark)});
  }

  const Draft& draft_;
  bool isGuarded_;
  Device& device_;
  Emitter& host_;
  SplitBody body_;
  OperandFinder finder_;
  Value total_;
  size_t x_;
  std::vector<TileChoice> choices_;
};

/// Whether a loop that the iterations of a thread would run together has something that they could share: a
/// load, or in a window the clamping of a position.
bool sharesWork(const Block& block, const Variation& variation, unsigned axes, bool isInLoop) {
  return llvm::any_of(block, [&](Stmt* stmt) {
    const auto isShared = [&](const Expr* expr) {
      const bool limits = llvm::is_contained({Op::Minimum, Op::Maximum, Op::Remainder}, expr->op) &&
                          expr->type->is(TypeKind::Int);
      return (isLoad(expr) || (limits && variation.of(expr) != 0)) && variation.of(expr) != axes;
    };
    if (stmt->blocks.empty() || variation.of(*stmt) != 0) return isInLoop && anyExpr(Block{stmt}, isShared);
    return llvm::any_of(stmt->blocks, [&](const Block& inner) {
      return sharesWork(inner, variation, axes, isInLoop || isLoop(*stmt));
    });
  });
}

int64_t widestAccess(const Block& block) {
  int64_t widest = 1;
  forEachExpr(block, [&](const Expr* expr) {
    if (isLoad(expr)) widest = std::max(widest, layoutOf(expr->type).size);
  });
  return widest;
}

}  // namespace

Value countAlong(const Draft& draft, const TileAxis& axis) {
  Value count = draft.launch().host.int64(1);
  for (const size_t dimension : axis.dimensions()) count = count * draft.count(dimension);
  return draft.launch().pin(count);
}

std::vector<TileChoice> chooseStagedTiles(const Draft& draft, Device& device) {
  Draft unguarded = draft.fork();
  if (!anyStmt(draft.body(), isLoop) || !takeGuard(unguarded))
    return StagedChooser(draft, device, false).choose();
  std::vector<TileChoice> choices = StagedChooser(unguarded, device, true).choose();
  for (TileChoice& choice : choices) choice.schedule.skipsTiles = true;
  return choices;
}

std::optional<TileChoice> chooseJammedTile(const Draft& draft, const SplitBody& body, Device& device) {
  const bool fails = mayFail(draft.body());
  // A thread that fails must have no lower iteration left to run.
  const size_t x = fails ? draft.rank() - 1 : storeDimension(draft);
  const bool hasRows = draft.rank() > 1 && !(fails && prefersFewThreads(draft.parallel));
  const size_t y = x + 1 == draft.rank() ? x - 1 : draft.rank() - 1;

  const bool hasLoop = anyStmt(draft.body(), isLoop);
  if (hasLoop) {
    // Copies of a loop whose length differs, or that misses the cache at every load, only wait for each
    // other.
    if (walksOwnRows(draft) ||
        anyStmt(draft.body(), [](const Stmt& stmt) { return stmt.kind == StmtKind::Loop; }))
      return std::nullopt;
    Variation::Masks seeds = {{draft.index(x), 1}};
    if (hasRows) seeds[draft.index(y)] = 2;
    if (!sharesWork(body.computation, Variation(body.computation, seeds), hasRows ? 3 : 1, false))
      return std::nullopt;
  }
  int64_t stateBytes = widestAccess(draft.body());
  for (const Stmt* stmt : body.computation) {
    if (stmt->kind == StmtKind::Declare)
      stateBytes = std::max(stateBytes, layoutOf(stmt->variable->type).size);
  }
  // Copies that share an inner loop save its overhead; others only need enough bytes in flight.
  const size_t size = estimateSize(body.computation) + estimateSize(body.effects);
  int copies = hasLoop && !hasRows ? 16 : hasLoop || stateBytes <= 4 ? 8 : 4;
  while (copies > 4 && static_cast<size_t>(copies) * size > kJammedSize / (hasLoop ? 1 : 4)) copies /= 2;
  const int64_t held = liveBytes(draft, body.computation);
  while (copies > 4 && copies * held > kJammedBytes) copies /= 2;
  // Two copies gain little from each other, but still leave the messages and the borders to a slower body.
  const size_t most = kJammedSize / (hasLoop ? 1 : 2);
  if (static_cast<size_t>(copies) * size > most && !hasLoop && mayFail(body.computation)) copies = 2;
  if (static_cast<size_t>(copies) * size > (copies == 2 ? kJammedSize : most) || stateBytes > 32 ||
      copies * held > kJammedBytes)
    return std::nullopt;

  BlockTile shape{.x = {x, kDefaultThreads, copies}};
  const int rows = std::min(copies, 4);
  if (hasRows) shape = {.x = {x, 64, copies / rows}, .y = {y, 4, rows, rows}};
  // Blocks that run many tiles drift apart, and their stores then keep more of the memory's pages open.
  const Stmt& parallel = draft.parallel;
  const bool runsOneTile = !hasLoop && !parallel.loop->reductions.empty() &&
                           hasLightTotals(parallel.loop->reductions) && !hasCostlyTask(parallel) &&
                           draft.sharedBytes == nullptr && !onlyComputes(draft.body());
  if (hasRows && runsOneTile) shape = {.x = {x, 64, copies / 2}, .y = {y, 4, 2, 2}};
  if (draft.sharedBytes != nullptr) (hasRows ? shape.y : shape.x).threads *= kMostThreads / kDefaultThreads;
  // Left alone, the assembler saves registers for more threads by keeping fewer loads in flight.
  if (!hasLoop && static_cast<size_t>(copies) * size <= kJammedSize / 4)
    shape.minBlocks = static_cast<unsigned>(kMostThreads / shape.threads());
  Value pays = countIterations(draft.launch(), draft.parallel) >= device.busyThreads() / 2 * copies;
  if (draft.rank() > 1) pays = pays & (draft.count(x) >= shape.x.extent() * 3 / 4);
  if (hasRows) pays = pays & (draft.count(y) >= shape.y.extent());
  return TileChoice{{.mapping = Mapping::Jammed, .waves = runsOneTile ? 0 : 1, .tile = shape},
                    pays,
                    "each thread runs " + std::to_string(copies) +
                        (hasLoop ? " iterations together, which share their inner loops"
                                 : " iterations, with their loads first")};
}

}  // namespace toyc::lower

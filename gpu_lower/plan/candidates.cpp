#include "gpu_lower/plan/candidates.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/cost.h"
#include "gpu_lower/plan/groups.h"
#include "gpu_lower/plan/sort_keys.h"
#include "gpu_lower/plan/tiles.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "gpu_lower/transform/kernels/addresses.h"
#include "gpu_lower/transform/kernels/collapse.h"
#include "gpu_lower/transform/kernels/divide.h"
#include "gpu_lower/transform/kernels/even_counts.h"
#include "gpu_lower/transform/kernels/inner_parallelism.h"
#include "gpu_lower/transform/kernels/interior.h"
#include "gpu_lower/transform/kernels/load_ahead.h"
#include "gpu_lower/transform/kernels/loads_first.h"
#include "gpu_lower/transform/kernels/local_arrays.h"
#include "gpu_lower/transform/kernels/narrow.h"
#include "gpu_lower/transform/kernels/object_fields.h"
#include "gpu_lower/transform/kernels/object_tables.h"
#include "gpu_lower/transform/kernels/own_rows.h"
#include "gpu_lower/transform/kernels/planes.h"
#include "gpu_lower/transform/kernels/privatize_atomics.h"
#include "gpu_lower/transform/kernels/ragged_rows.h"
#include "gpu_lower/transform/kernels/recurrences.h"
#include "gpu_lower/transform/kernels/registers.h"
#include "gpu_lower/transform/kernels/relax_atomics.h"
#include "gpu_lower/transform/kernels/separate_arrays.h"
#include "gpu_lower/transform/kernels/settle_counts.h"
#include "gpu_lower/transform/kernels/shared_locals.h"
#include "gpu_lower/transform/kernels/small_arrays.h"
#include "gpu_lower/transform/kernels/specialize.h"
#include "gpu_lower/transform/kernels/speculate.h"
#include "gpu_lower/transform/kernels/tables.h"
#include "gpu_lower/transform/kernels/unroll.h"
#include "gpu_lower/transform/kernels/warps.h"
#include "gpu_lower/transform/unflatten.h"
#include "gpu_lower/transform/wraps.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A larger body is not worth compiling twice.
constexpr size_t kLargestTuned = 20000;
/// A smaller one waits for memory, whatever its checks and its width of arithmetic.
constexpr size_t kSmallestComputing = 24;
/// Blocks beyond those that run at once even out long iterations, and cost short ones a reduction each.
constexpr int kWavesOfLongIterations = 16;
/// Where a `while` decides how long iterations take, a multiprocessor needs this many blocks to get an
/// average load.
constexpr int kBlocksOfUnevenIterations = 8;
/// A GPU reserves the first for each thread anyway, and the second takes a twentieth of an H100's memory.
constexpr int64_t kSmallFrameBytes = 1 << 10;
constexpr int64_t kLargeFrameBytes = 15 << 10;

/// With this much for each thread's local arrays, and what its warps use, four blocks fit a multiprocessor.
constexpr int64_t kSharedLocalBytes = 256;
constexpr int64_t kCooperatingSharedBytes = 20 << 10;
/// With this much, four blocks of one warp do.
constexpr int64_t kLoneWarpLocalBytes = 1536;
/// How much a thread may load before it needs it.
constexpr int64_t kEarlyBytes = 128;
/// Sorting takes 8 bytes of the device's memory for each iteration.
constexpr int64_t kMostSorted = int64_t{1} << 26;

void note(Pass& pass, Draft& draft, std::string remark, size_t changes = 1) {
  pass.fired += changes;
  if (!llvm::is_contained(draft.remarks, remark)) draft.remarks.push_back(std::move(remark));
}

/// Runs a transformation unless it is disabled. Returns whether it changed the draft.
bool attempt(Pass& pass, Draft& draft, llvm::function_ref<size_t(Draft&)> transform, const char* remark) {
  const size_t changes = pass.isEnabled ? transform(draft) : 0;
  if (changes != 0) note(pass, draft, remark, changes);
  return changes != 0;
}

bool reducesReals(const Stmt& stmt) {
  return stmt.loop != nullptr && llvm::any_of(stmt.loop->reductions, [](const Reduction& reduction) {
           return holds(reduction.variable->type, TypeKind::Real);
         });
}

size_t unflatten(Draft& draft) {
  if (draft.offload.keepsMapping() ||
      !unflattenLoop(draft.program(), draft.parallel, draft.parallel, draft.assumptions))
    return 0;
  for (const Expr*& count : draft.parallel.operands) count = draft.launch().pin(count);
  // A warp should not have to leave lanes idle at the end of every row.
  draft.require(draft.count(draft.rank() - 1) >= kWarpSize);
  draft.simplify();
  return 1;
}

class Planner {
 public:
  Planner(const KernelChoices& choices, const Offload& offload, Stmt& parallel, bool isRepeated)
      : choices_(choices),
        offload_(offload),
        parallel_(parallel),
        device_(offload.launch),
        // A sum of reals must round alike wherever the program writes it, in a serial loop or not.
        isWorthTuning_(isRepeated || reducesReals(parallel) || anyStmt(parallel.blocks[kBody], isLoop) ||
                       anyStmt(parallel.blocks[kBody], isAtomic)) {}

  Plan run() {
    const ParallelLoop& loop = *parallel_.loop;
    if (choices_.spreading.isEnabled && !loop.scan && addLoneGroup()) return std::move(plan_);
    const bool isAsWritten = loop.isFallback || loop.minBlocks != 0 || loop.scan;
    if (choices_.tuning.isEnabled && !isAsWritten && (isWorthTuning_ || parallel_.operands.size() > 1) &&
        estimateSize(parallel_.blocks[kBody]) <= kLargestTuned)
      tune();
    // Where a region's test fails, one thread must not be left with a whole nested loop.
    const auto isNested = [](const Stmt& stmt) { return stmt.kind == StmtKind::Parallel; };
    if (choices_.tuning.isEnabled && loop.isFallback && !loop.scan &&
        anyStmt(parallel_.blocks[kBody], isNested) &&
        estimateSize(parallel_.blocks[kBody]) <= kLargestTuned) {
      isFallback_ = isBare_ = true;
      addFamily({offload_, parallel_}, Daring::Careful);
    }
    if (choices_.tuning.isEnabled && loop.scan && !loop.isFallback &&
        anyExpr(parallel_.blocks[kAfterScan], isLoad))
      addSeparateScan();
    choices_.tuning.fired += plan_.candidates.size();

    Draft plain(offload_, parallel_);
    placeLaunchSizedSharedArrays(plain);
    if (choices_.tuning.isEnabled && hasLocalArrays(parallel_)) addLargeFrames();
    if (!plan_.candidates.empty()) plan_.sizeClass = sizeClassOf(plain);
    serializeNestedLoops(plain.program(), plain.parallel);
    isFallback_ = llvm::any_of(
        plan_.candidates, [](const Candidate& other) { return other.schedule.mapping == Mapping::Threads; });
    add(std::move(plain), {});
    return std::move(plan_);
  }

 private:
  /// A guess that fails must not cost a launch all its tuned kernels, so each has a second family beside it.
  void tune() {
    Draft unflattened(offload_, parallel_);
    if (attempt(choices_.unflattening, unflattened, unflatten, "a flattened index regains its dimensions")) {
      addFamily(std::move(unflattened), Daring::Hopeful);
      isFallback_ = true;
      addFamily({offload_, parallel_}, Daring::Careful);
    } else if (addFamily({offload_, parallel_}, Daring::Hopeful) && isWorthTuning_) {
      isFallback_ = isBare_ = true;
      addFamily({offload_, parallel_}, Daring::Careful);
    }
  }

  bool addLoneGroup() {
    if (!llvm::all_of(parallel_.operands, [](const Expr* count) { return count->isConstant(1); }))
      return false;
    Draft draft(offload_, parallel_);
    const std::optional<Groups> groups = hasLocalArrays(parallel_) ? std::nullopt : chooseLoneGroup(draft);
    if (!groups) return false;
    note(choices_.spreading, draft, "the nested parallel loops are spread over a block of threads");
    add(std::move(draft), {.mapping = Mapping::Groups, .groups = *groups});
    return true;
  }

  /// What is read-only can wait in registers from one side of the scan to the other.
  void addSeparateScan() {
    Draft draft(offload_, parallel_);
    if (separateArrays(draft) == 0) return;
    serializeNestedLoops(draft.program(), draft.parallel);
    add(std::move(draft), {}, true);
  }

  void addLargeFrames() {
    Draft draft(offload_, parallel_);
    boundLocalArrays(draft, kLargeFrameBytes);
    serializeNestedLoops(draft.program(), draft.parallel);
    isFallback_ = true;
    if (!parallel_.loop->scan) addThreads(draft);
  }

  /// Returns whether it took some check on hope.
  bool hoist(Draft& draft, Daring daring) {
    if (!choices_.checks.isEnabled) return false;
    if (daring == Daring::Hopeful) {
      AffineAnalysis before(draft.program(), draft.parallel);
      if (straightenWraps(draft.launch().host, draft.body(), before, draft.assumptions) != 0)
        draft.simplify();
    }
    AffineAnalysis analysis(draft.program(), draft.parallel);
    const HoistedChecks hoisted =
        hoistChecks(draft.launch().host, draft.body(), analysis, draft.assumptions, daring,
                    [&](const Expr* test) { return draft.launch().isInvariant(test); });
    if (hoisted.count != 0) note(choices_.checks, draft, "checks became one test at launch", hoisted.count);
    return hoisted.isHopeful;
  }

  /// Returns what `hoist` does.
  bool addFamily(Draft draft, Daring daring) {
    if (boundLocalArrays(draft, kSmallFrameBytes) != 0)
      draft.remarks.emplace_back("small local arrays are kept in the thread's frame");
    const bool isHopeful = hoist(draft, daring);
    if (separateArrays(draft) != 0)
      draft.remarks.emplace_back("arrays that it only reads are loaded as read-only");
    draft.simplify();
    settleCounts(draft);
    attempt(choices_.ordering, draft, relaxAtomics,
            "atomics whose order no iteration can observe are relaxed");

    std::vector<Draft> variants;
    if (isWorthTuning_ && !isFallback_ && choices_.specialization.isEnabled)
      variants = specializeOnClasses(draft);
    if (variants.empty()) {
      Draft widened = draft.fork();
      if (!isFallback_ && attempt(choices_.collapsing, widened, parallelizeInnerLoop,
                                  "the steps of an inner loop are independent, and run in parallel"))
        addSchedules(widened);
      addSchedules(draft);
    }
    for (Draft& variant : variants) {
      note(
          choices_.specialization, variant,
          "a kernel for each of " + std::to_string(variants.size()) + " targets of a call, chosen at launch");
      addSchedules(variant, true);
    }
    return isHopeful;
  }

  /// With `isOneOfMany`, stops at the first, so that candidates do not multiply.
  void addSchedules(Draft& draft, bool isOneOfMany = false) {
    const bool collapses = attempt(choices_.collapsing, draft, collapseNestedLoops,
                                   "a nested parallel loop is spread over threads too");
    Draft nested = draft.fork();
    flatten(draft);
    if (draft.offload.keepsMapping()) {
      if (isWorthTuning_) addThreads(draft);
      return;
    }

    // A tile of rows and columns loads least. After that, a free order of additions beats a fixed one.
    const bool canTile = canSplitBody(draft.parallel) && !isBare_;
    const bool stages = canTile && choices_.staging.isEnabled && !isOneOfMany;
    const bool tilesNest = stages && (addTiledNest(nested) || addTiledTriangle(draft));
    const std::vector<TileChoice> staged =
        stages && !tilesNest ? chooseStagedTiles(draft, device_) : std::vector<TileChoice>();
    const bool hasRows =
        tilesNest || (!staged.empty() && staged.front().schedule.tile.y.dimension.has_value());
    const bool reusesLoads = hasRows || (!staged.empty() && staged.front().schedule.tile.x.copies > 1);
    if (reusesLoads) addStaged(draft, staged);
    if (!isWorthTuning_) return;
    if (!isOneOfMany) addGroups(std::move(nested), draft);

    const Draft unchanged = draft.fork();
    // Unrolling gives a thread the independent work that jamming would, without taking threads away.
    const bool speculates = attempt(choices_.speculation, draft, speculateOnRanges,
                                    "square roots and quotients in an inner loop run without branches");
    Draft privatized = draft.fork();
    const bool privatizes = attempt(choices_.privatization, privatized, privatizeAtomics,
                                    "atomics go to private copies, which are applied at the end");
    const bool feeds = !isOneOfMany && !isFallback_ && !hasRows && anyStmt(draft.body(), isLoop);
    const bool keepsRows = feeds && addWithRows(privatized);
    if (feeds && !keepsRows && !addShared(privatized, Feeding::Tables))
      addShared(privatized, Feeding::Ragged);
    if (!reusesLoads) addStaged(unchanged, staged);
    if (feeds && !keepsRows && !reusesLoads) addAhead(privatized);
    if (feeds) addWithObjects(privatized);
    if (feeds && !keepsRows) addWithLocals(privatized);
    const std::optional<SortKeys> keys = feeds ? findSortKeys(draft) : std::nullopt;
    if (keys && keys->searchesOften) addSorted(draft);
    if (canTile && !isOneOfMany && !isFallback_ && !hasRows) addPlanes(draft);
    const bool jams = canTile && !speculates && !hasRows && addJammed(privatized);
    if (privatizes && !jams) addThreads(privatized);
    const bool isTrivial = !collapses && !isHeavy(draft.body()) && !anyStmt(draft.body(), isAtomic) &&
                           (isOneOfMany || estimateSize(draft.body()) < kSmallestComputing);
    if (!isTrivial || !(jams || hasRows)) addThreads(draft);
    if (keys && !keys->searchesOften) addSorted(draft);
  }

  /// Inner loops that hold each other are the steps of one tile, unless they have been unrolled.
  bool addTiledNest(const Draft& original) {
    const auto holdsLoop = [](const Stmt& stmt) {
      return isLoop(stmt) &&
             (stmt.operands.size() > 1 || anyStmt(stmt.blocks[stmt.loop != nullptr ? kBody : 0], isLoop));
    };
    if (original.rank() < 2 || !anyStmt(original.body(), holdsLoop)) return false;
    Draft draft = original.fork();
    flatten(draft, false);
    return addTilesWithRows(draft);
  }

  bool addTiledTriangle(const Draft& original) {
    if (original.rank() < 2 || !anyStmt(original.body(), isLoop)) return false;
    Draft draft = original.fork();
    return evenOutCounts(draft) != 0 && addTilesWithRows(draft);
  }

  bool addTilesWithRows(const Draft& draft) {
    const std::vector<TileChoice> staged = chooseStagedTiles(draft, device_);
    if (staged.empty() || !staged.front().schedule.tile.y.dimension) return false;
    addStaged(draft, staged);
    return true;
  }

  void flatten(Draft& draft, bool unrolls = true) {
    serializeNestedLoops(draft.program(), draft.parallel);
    if (unrolls && attempt(choices_.unrolling, draft, unrollShortLoops, "short inner loops are unrolled")) {
      draft.simplify();
      // Offsets that came from a tuple are now constants.
      if (mayFail(draft.body())) hoist(draft, Daring::Careful);
    }
    attempt(choices_.smallArrays, draft, unrollOverArrays,
            "a short local array that a 'while' steps through stays in registers");
    if (!offload_.effects.of(&draft.parallel).has(kBarriers | kSharedArrays)) {
      attempt(choices_.registers, draft, keepAccumulatorsInRegisters,
              "an element that an inner loop updates stays in a register");
      attempt(choices_.registers, draft, hoistInvariantLoads, "loads moved out of inner loops");
      attempt(choices_.registers, draft, carryRecurrences,
              "what one step of an inner loop stores reaches the next in a register");
    }
    expandOffsets(draft);
    draft.simplify();
  }

  void narrow(Draft& draft) {
    attempt(choices_.narrowing, draft, narrowPositions, "positions are computed in 32 bits");
  }

  void raiseLoads(Draft& draft, int64_t bytes) {
    attempt(
        choices_.loadingFirst, draft, [&](Draft& same) { return loadFirst(same, bytes); },
        "loads are made ahead of checks, stores and divisions");
  }

  /// Leaves the loop's setup as it is.
  void divide(Draft& draft) {
    if (!attempt(choices_.division, draft, divideByMultiplying,
                 "division by a launch's constant became multiplication"))
      return;
    expandOffsets(draft);
    simplify(draft.program(), draft.body());
  }

  void addStaged(const Draft& draft, const std::vector<TileChoice>& choices) {
    for (const TileChoice& choice : choices) {
      Draft tiled = draft.fork();
      divide(tiled);
      tiled.require(choice.pays);
      note(choices_.staging, tiled, choice.remark);
      add(std::move(tiled), choice.schedule);
    }
  }

  void addGroups(Draft draft, const Draft& flattened) {
    const std::optional<Groups> groups =
        choices_.spreading.isEnabled ? chooseGroups(draft, device_) : std::nullopt;
    if (!groups) return;
    if (groups->areRagged && !isFallback_) {
      Draft together = flattened.fork();
      together.require(together.launch().host(groups->bits) < std::countr_zero(unsigned{kWarpSize}));
      if (addShared(together, Feeding::Ragged)) plan_.candidates.back().rounding = ++roundings_;
    }
    divide(draft);
    note(choices_.spreading, draft, "a nested parallel loop is spread over a group of threads");
    const bool roundsItsOwnWay = anyStmt(draft.body(), reducesReals);
    add(std::move(draft), {.mapping = Mapping::Groups, .groups = *groups}, roundsItsOwnWay);
  }

  bool addJammed(const Draft& draft, bool mayAssumeInterior = true) {
    if (!choices_.jamming.isEnabled) return false;
    Draft tiled = draft.fork();
    attempt(choices_.fields, tiled, loadFieldsEarly,
            "the fields of the objects that it updates are loaded ahead");
    Substitution renamed;
    Block whole = clone(tiled.program(), tiled.body(), renamed);
    const bool skipsBorders =
        mayAssumeInterior && attempt(choices_.interior, tiled, assumeInterior,
                                     "threads away from the borders skip the tests for them");
    if (skipsBorders) expandOffsets(tiled);
    divide(tiled);
    raiseLoads(tiled, kEarlyBytes / 4);
    narrow(tiled);
    SplitBody body = splitBody(tiled, tiled.body());
    tiled.body() = std::move(whole);
    std::optional<TileChoice> choice = chooseJammedTile(tiled, body, device_);
    if (!choice) return false;
    divide(tiled);
    tiled.require(choice->pays);
    // A thread on a border runs its iterations in turn, which only further waves of blocks can hide.
    if (skipsBorders) {
      const BlockTile& tile = choice->schedule.tile;
      const Value isLong = countIterations(tiled.launch(), tiled.parallel) >=
                           device_.residentThreads() * tile.x.copies * tile.y.copies;
      if (addJammed(draft, false)) {
        plan_.candidates.back().draft.require(!isLong);
        tiled.require(isLong);
      }
    }
    note(choices_.jamming, tiled, choice->remark);
    if (choices_.alternation.isEnabled && !anyStmt(tiled.body(), isLoop) &&
        !prefersFewThreads(tiled.parallel)) {
      note(choices_.alternation, tiled,
           "every second large launch runs backwards, to start on what is cached");
      choice->schedule.alternates =
          countIterations(tiled.launch(), tiled.parallel) >= device_.cacheBytes() / 24;
    }
    add(std::move(tiled), choice->schedule).fastBody = std::move(body);
    return true;
  }

  /// A gain must not depend on the size being a constant, so there is a kernel for each of a few bounds on
  /// it.
  bool addWithRows(const Draft& draft) {
    int shorter = 0;
    for (const int longest : {4, 8, 16, 32}) {
      Draft bounded = draft.fork();
      const auto keep = [&](Draft& same) { return keepRowsInRegisters(same, shorter, longest); };
      if (!attempt(choices_.registers, bounded, keep,
                   "a row of up to 32 elements that an inner loop rereads stays in registers"))
        break;
      shorter = longest;
      if (bounded.assumptions.areContradictory()) continue;
      bounded.simplify();
      if (!addShared(bounded, Feeding::Tables)) addThreads(bounded);
      plan_.candidates.back().schedule.longestRow = longest;
    }
    return shorter != 0;
  }

  /// The lanes of a warp load for each other.
  bool addShared(const Draft& original, Feeding feeding) {
    if (!canSplitBody(parallel_)) return false;
    Draft draft = original.fork();
    divide(draft);
    if (draft.rank() > 1) draft.require(draft.count(draft.rank() - 1) >= kCooperatingThreads);
    const bool changes = feeding == Feeding::Tables
                             ? attempt(choices_.tables, draft, shareTables,
                                       "a table that every iteration reads passes through shared memory")
                             : attempt(choices_.raggedRows, draft, flattenRaggedRows,
                                       "a warp loads the elements of its rows together");
    if (!changes) return false;
    const int waves = draft.sharedBytes != nullptr ? 1 : kWavesOfLongIterations;
    if (feeding == Feeding::Tables &&
        moveLocalArraysToShared(draft, kCooperatingThreads, kSharedLocalBytes) != 0)
      draft.require(draft.launch().host(draft.sharedBytes) + kCooperatingSharedBytes <=
                    device_.sharedBytes());
    add(draft, {.mapping = Mapping::Threads,
                .threadBits = draft.launch().host.int64(std::countr_zero(unsigned{kCooperatingThreads})),
                .feeding = feeding,
                .minBlocks = feeding == Feeding::Tables ? 2U : 0U,
                .waves = waves});
    return true;
  }

  void addAhead(const Draft& original) {
    Draft draft = original.fork();
    if (!attempt(choices_.loadingAhead, draft, loadAhead,
                 "an inner loop's loads are made several steps ahead"))
      return;
    const Value iterations = countIterations(draft.launch(), draft.parallel);
    draft.require(iterations <= device_.busyThreads());
    // Half a warp to a multiprocessor is faster than a whole one to every second.
    const int fewest = prefersFewThreads(draft.parallel) ? kWarpSize : kWarpSize / 2;
    const Value threads = (iterations / device_.multiprocessors()).max(fewest).min(kWarpSize);
    add(draft, {.mapping = Mapping::Threads,
                .threadBits = draft.launch().pin((threads + 1).ceilLog2() - 1),
                .feeding = Feeding::Ahead,
                .minBlocks = 1,
                .waves = kWavesOfLongIterations});
  }

  void addWithObjects(const Draft& original) {
    Draft draft = original.fork();
    if (attempt(choices_.objects, draft, tabulateObjects,
                "the fields of the objects that every iteration reads are in shared memory"))
      addThreads(draft, Feeding::Objects);
  }

  void addWithLocals(const Draft& original) {
    Draft draft = original.fork();
    const auto move = [](Draft& same) {
      return updatesLocalArraysOften(same) ? moveLocalArraysToShared(same, kWarpSize, kLoneWarpLocalBytes)
                                           : 0;
    };
    if (!attempt(choices_.smallArrays, draft, move,
                 "local arrays that inner loops update lie in shared memory"))
      return;
    draft.require(draft.launch().host(draft.sharedBytes) <= device_.sharedBytes() / 4);
    divide(draft);
    narrow(draft);
    add(std::move(draft), {.mapping = Mapping::Threads,
                           .threadBits = offload_.launch.host.int64(std::countr_zero(unsigned{kWarpSize})),
                           .feeding = Feeding::Locals,
                           .waves = kWavesOfLongIterations});
  }

  /// The order within a bin is left to chance, which a sum of reals would show.
  void addSorted(const Draft& original) {
    if (!choices_.sorting.isEnabled || reducesReals(parallel_) || !canSplitBody(parallel_) ||
        hasLocalArrays(original.parallel))
      return;
    Draft draft = original.fork();
    divide(draft);
    narrow(draft);
    if (!findSortKeys(draft)) return;
    const Value iterations = countIterations(draft.launch(), draft.parallel);
    draft.require((iterations >= device_.residentThreads()) & (iterations <= kMostSorted));
    note(choices_.sorting, draft, "iterations that search for like values run side by side");
    add(std::move(draft), {.mapping = Mapping::Sorted});
  }

  void addPlanes(const Draft& original) {
    if (original.rank() != 3) return;
    Draft draft = original.fork();
    const BlockTile tile{.x = {2, kWarpSize}, .y = {1, 8, 2, 2}, .minBlocks = 2};
    const Value length = draft.launch().pin(
        (countIterations(draft.launch(), draft.parallel) / (device_.residentThreads() * 4)).max(16).min(64));
    if (!attempt(
            choices_.planes, draft, [&](Draft& same) { return streamPlanes(same, length); },
            "what neighbouring planes both read stays in registers"))
      return;
    divide(draft);
    draft.require(
        (countIterations(draft.launch(), draft.parallel) >= device_.busyThreads() * 2 * tile.y.copies) &
        (draft.count(2) >= kWarpSize));
    Substitution renamed;
    SplitBody body{.computation = clone(draft.program(), draft.body(), renamed)};
    add(std::move(draft), {.mapping = Mapping::Jammed, .feeding = Feeding::Planes, .tile = tile}).fastBody =
        std::move(body);
  }

  void addThreads(const Draft& original, Feeding feeding = Feeding::Direct) {
    Draft draft = original.fork();
    divide(draft);
    raiseLoads(draft, kEarlyBytes);
    narrow(draft);
    Schedule schedule{.mapping = Mapping::Threads, .feeding = feeding};
    if (isHeavy(draft.body()) && (draft.sharedBytes == nullptr || feeding == Feeding::Objects) &&
        !offload_.keepsMapping()) {
      const auto isWhile = [](const Stmt& stmt) { return stmt.kind == StmtKind::Loop; };
      const auto mayEndEarly = [](const Stmt& stmt) {
        return stmt.kind == StmtKind::For && anyStmt(stmt.blocks[0], isLoop) && breaksOut(stmt.blocks[0]);
      };
      schedule.isSquare = anyStmt(draft.body(), isWhile) || anyStmt(draft.body(), mayEndEarly) ||
                          (draft.rank() > 1 && hasCountsFromData(original));
      // Few long threads go in small blocks, so that every multiprocessor gets some.
      const Value share = countIterations(draft.launch(), draft.parallel) /
                          (device_.multiprocessors() *
                           (anyStmt(parallel_.blocks[kBody], isWhile) ? kBlocksOfUnevenIterations : 1));
      schedule.threadBits =
          draft.launch().pin((share.max(kWarpSize).min(kDefaultThreads) + 1).ceilLog2() - 1);
      if (llvm::any_of(draft.body(), [](const Stmt* stmt) { return isLoop(*stmt); }))
        schedule.waves = kWavesOfLongIterations;
      // Left alone, the assembler saves registers for more threads by keeping fewer of a loop's loads in
      // flight.
      const auto accumulates = [](const Stmt& stmt) {
        return stmt.kind == StmtKind::For && onlyComputes(stmt.blocks[0]);
      };
      const auto holdsCostlyLoop = [](const Stmt& stmt) {
        const auto isCall = [](const Stmt& inner) { return inner.kind == StmtKind::Call; };
        return isLoop(stmt) && anyStmt(stmt.blocks[0], isLoop) && anyStmt(stmt.blocks[0], isCall);
      };
      if (!schedule.isSquare && anyStmt(draft.body(), accumulates))
        schedule.minBlocks = anyStmt(draft.body(), holdsCostlyLoop) ? 3 : 2;
    }
    add(std::move(draft), schedule);
  }

  Candidate& add(Draft draft, const Schedule& schedule, bool roundsItsOwnWay = false) {
    const bool isAlone = roundsItsOwnWay || reducesReals(parallel_) || !choices_.timing.isEnabled;
    return plan_.candidates.emplace_back(Candidate{.draft = std::move(draft),
                                                   .schedule = schedule,
                                                   .rounding = isAlone ? ++roundings_ : 0,
                                                   .isFallback = isFallback_});
  }

  const KernelChoices& choices_;
  const Offload& offload_;
  Stmt& parallel_;
  Device device_;
  const bool isWorthTuning_;
  Plan plan_;
  unsigned roundings_ = 0;
  /// Of the candidates that are being added: whether they are fallbacks, and whether to leave out tiles.
  bool isFallback_ = false;
  bool isBare_ = false;
};

}  // namespace

KernelChoices::KernelChoices(PassRunner& runner)
    : tuning(runner.choice("tune-kernels")),
      timing(runner.choice("time-candidates")),
      unflattening(runner.choice("unflatten")),
      checks(runner.choice("hoist-checks")),
      innerChecks(runner.choice("defer-checks")),
      narrowing(runner.choice("narrow-positions")),
      division(runner.choice("divide-by-multiplying")),
      specialization(runner.choice("specialize-kernels")),
      registers(runner.choice("keep-in-registers")),
      ordering(runner.choice("relax-atomics")),
      privatization(runner.choice("privatize-atomics")),
      spreading(runner.choice("spread-reductions")),
      speculation(runner.choice("speculate-on-ranges")),
      jamming(runner.choice("jam-iterations")),
      staging(runner.choice("stage-operands")),
      fields(runner.choice("load-fields-early")),
      interior(runner.choice("assume-interior")),
      unrolling(runner.choice("unroll-short-loops")),
      collapsing(runner.choice("collapse-loops")),
      alternation(runner.choice("alternate-direction")),
      pairing(runner.choice("pair-sines")),
      loadingAhead(runner.choice("load-ahead")),
      loadingFirst(runner.choice("load-first")),
      tables(runner.choice("share-tables")),
      raggedRows(runner.choice("flatten-ragged-rows")),
      objects(runner.choice("tabulate-objects")),
      sorting(runner.choice("sort-iterations")),
      planes(runner.choice("stream-planes")),
      smallArrays(runner.choice("place-local-arrays")) {}

Plan planKernels(const KernelChoices& choices, const Offload& offload, Stmt& parallel, bool isRepeated) {
  return Planner(choices, offload, parallel, isRepeated).run();
}

}  // namespace toyc::lower

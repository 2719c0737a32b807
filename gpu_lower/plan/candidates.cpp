#include "gpu_lower/plan/candidates.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include <bit>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/cost.h"
#include "gpu_lower/plan/groups.h"
#include "gpu_lower/plan/sort_keys.h"
#include "gpu_lower/plan/thread_schedules.h"
#include "gpu_lower/plan/tiles.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "gpu_lower/transform/kernels/addresses.h"
#include "gpu_lower/transform/kernels/collapse.h"
#include "gpu_lower/transform/kernels/even_counts.h"
#include "gpu_lower/transform/kernels/inner_parallelism.h"
#include "gpu_lower/transform/kernels/interior.h"
#include "gpu_lower/transform/kernels/local_arrays.h"
#include "gpu_lower/transform/kernels/object_fields.h"
#include "gpu_lower/transform/kernels/privatize_atomics.h"
#include "gpu_lower/transform/kernels/recurrences.h"
#include "gpu_lower/transform/kernels/registers.h"
#include "gpu_lower/transform/kernels/relax_atomics.h"
#include "gpu_lower/transform/kernels/separate_arrays.h"
#include "gpu_lower/transform/kernels/settle_branches.h"
#include "gpu_lower/transform/kernels/settle_counts.h"
#include "gpu_lower/transform/kernels/shared_locals.h"
#include "gpu_lower/transform/kernels/small_arrays.h"
#include "gpu_lower/transform/kernels/specialize.h"
#include "gpu_lower/transform/kernels/speculate.h"
#include "gpu_lower/transform/kernels/unroll.h"
#include "gpu_lower/transform/unflatten.h"
#include "gpu_lower/transform/wraps.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A larger body is not worth compiling twice.
constexpr size_t kLargestTuned = 20000;
/// A smaller one waits for memory, whatever its checks and its width of arithmetic.
constexpr size_t kSmallestComputing = 24;
/// A GPU reserves the first for each thread anyway, and the second takes a twentieth of an H100's memory.
constexpr int64_t kSmallFrameBytes = 1 << 10;
constexpr int64_t kLargeFrameBytes = 15 << 10;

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
        offers_(choices, offload, parallel),
        // A sum of reals must round alike wherever the program writes it, in a serial loop or not.
        isWorthTuning_(isRepeated || reducesReals(parallel) || anyStmt(parallel.blocks[kBody], isLoop) ||
                       anyStmt(parallel.blocks[kBody], isAtomic)) {}

  Plan run() {
    const ParallelLoop& loop = *parallel_.loop;
    if (choices_.spreading.isEnabled && !loop.scan && addLoneGroup()) return std::move(offers_.plan);
    const bool isAsWritten = loop.isFallback || loop.minBlocks != 0 || loop.scan;
    if (choices_.tuning.isEnabled && !isAsWritten && (isWorthTuning_ || parallel_.operands.size() > 1) &&
        estimateSize(parallel_.blocks[kBody]) <= kLargestTuned)
      tune();
    // Where a region's test fails, one thread must not be left with a whole nested loop.
    if (choices_.tuning.isEnabled && loop.isFallback && !loop.scan &&
        holdsParallel(parallel_.blocks[kBody]) && estimateSize(parallel_.blocks[kBody]) <= kLargestTuned) {
      offers_.areFallbacks = isBare_ = true;
      addFamily({offload_, parallel_}, Daring::Careful);
    }
    if (choices_.tuning.isEnabled && loop.scan && !loop.isFallback &&
        anyExpr(parallel_.blocks[kAfterScan], isLoad))
      addSeparateScan();
    choices_.tuning.fired += offers_.plan.candidates.size();

    Draft plain(offload_, parallel_);
    placeLaunchSizedSharedArrays(plain);
    if (choices_.tuning.isEnabled && hasLocalArrays(parallel_)) addLargeFrames();
    if (!offers_.plan.candidates.empty()) offers_.plan.sizeClass = sizeClassOf(plain);
    serializeNestedLoops(plain.program(), plain.parallel);
    offers_.areFallbacks = llvm::any_of(offers_.plan.candidates, [](const Candidate& other) {
      return other.schedule.mapping == Mapping::Threads;
    });
    offers_.add(std::move(plain), {});
    return std::move(offers_.plan);
  }

 private:
  /// A guess that fails must not cost a launch all its tuned kernels, so each has a second family beside it.
  void tune() {
    Draft unflattened(offload_, parallel_);
    if (attempt(choices_.unflattening, unflattened, unflatten, "a flattened index regains its dimensions")) {
      addFamily(std::move(unflattened), Daring::Hopeful);
      offers_.areFallbacks = true;
      addFamily({offload_, parallel_}, Daring::Careful);
    } else if (addFamily({offload_, parallel_}, Daring::Hopeful) && isWorthTuning_) {
      offers_.areFallbacks = isBare_ = true;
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
    offers_.add(std::move(draft), {.mapping = Mapping::Groups, .groups = *groups});
    return true;
  }

  /// What is read-only can wait in registers from one side of the scan to the other.
  void addSeparateScan() {
    Draft draft(offload_, parallel_);
    if (separateArrays(draft) == 0) return;
    serializeNestedLoops(draft.program(), draft.parallel);
    offers_.add(std::move(draft), {}, true);
  }

  void addLargeFrames() {
    Draft draft(offload_, parallel_);
    boundLocalArrays(draft, kLargeFrameBytes);
    serializeNestedLoops(draft.program(), draft.parallel);
    offers_.areFallbacks = true;
    if (!parallel_.loop->scan) addThreads(offers_, draft);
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
    settleBranches(draft);
    const bool isHopeful = hoist(draft, daring);
    if (separateArrays(draft) != 0)
      draft.remarks.emplace_back("arrays that it only reads are loaded as read-only");
    draft.simplify();
    settleCounts(draft);
    attempt(choices_.ordering, draft, relaxAtomics,
            "atomics whose order no iteration can observe are relaxed");

    std::vector<Draft> variants;
    if (isWorthTuning_ && !offers_.areFallbacks && choices_.specialization.isEnabled)
      variants = specializeOnClasses(draft);
    if (variants.empty()) {
      Draft widened = draft.fork();
      if (!offers_.areFallbacks && attempt(choices_.collapsing, widened, parallelizeInnerLoop,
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
      if (isWorthTuning_) addThreads(offers_, draft);
      return;
    }

    // A tile of rows and columns loads least. After that, a free order of additions beats a fixed one.
    const bool canTile = canSplitBody(draft.parallel) && !isBare_;
    const bool stages = canTile && choices_.staging.isEnabled && !isOneOfMany;
    const bool tilesNest = stages && (addTiledNest(nested) || addTiledTriangle(draft));
    const std::vector<TileChoice> staged =
        stages && !tilesNest ? chooseStagedTiles(draft, offers_.device) : std::vector<TileChoice>();
    const bool hasRows =
        tilesNest || (!staged.empty() && staged.front().schedule.tile.y.dimension.has_value());
    const bool reusesLoads = hasRows || (!staged.empty() && staged.front().schedule.tile.x.copies > 1);
    if (reusesLoads) addStaged(draft, staged);
    if (!isWorthTuning_) return;
    if (!isOneOfMany) addGroups(std::move(nested), draft);

    // What follows can take a thousand times as long as a product's tile, which is too much for a trial.
    const llvm::SaveAndRestore demoted(offers_.areDemoted, hasRows && anyStmt(draft.body(), isLoop));
    const Draft unchanged = draft.fork();
    // Unrolling gives a thread the independent work that jamming would, without taking threads away.
    const bool speculates = attempt(choices_.speculation, draft, speculateOnRanges,
                                    "square roots and quotients in an inner loop run without branches");
    Draft privatized = draft.fork();
    const bool privatizes = attempt(choices_.privatization, privatized, privatizeAtomics,
                                    "atomics go to private copies, which are applied at the end");
    const bool feeds = !isOneOfMany && !offers_.areFallbacks && !hasRows && anyStmt(draft.body(), isLoop);
    const bool keepsRows = feeds && addWithRows(offers_, privatized);
    if (feeds && !keepsRows && !addShared(offers_, privatized, Feeding::Tables))
      addShared(offers_, privatized, Feeding::Ragged);
    if (!reusesLoads) addStaged(unchanged, staged);
    if (feeds && !keepsRows && !reusesLoads) addAhead(offers_, privatized);
    if (feeds) addWithObjects(offers_, privatized);
    if (feeds && !keepsRows) addWithLocals(offers_, privatized);
    const std::optional<SortKeys> keys = feeds ? findSortKeys(draft) : std::nullopt;
    if (keys && keys->searchesOften) addSorted(offers_, draft);
    if (canTile && !isOneOfMany && !offers_.areFallbacks && !hasRows) addPlanes(offers_, draft);
    const bool jams = canTile && !speculates && !hasRows && addJammed(privatized);
    if (privatizes && !jams) addThreads(offers_, privatized);
    const bool isTrivial = !collapses && !isHeavy(draft.body()) && !anyStmt(draft.body(), isAtomic) &&
                           (isOneOfMany || estimateSize(draft.body()) < kSmallestComputing);
    if (!isTrivial || !(jams || hasRows)) addThreads(offers_, draft);
    if (keys && !keys->searchesOften) addSorted(offers_, draft);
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
    const std::vector<TileChoice> staged = chooseStagedTiles(draft, offers_.device);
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

  void addStaged(const Draft& draft, const std::vector<TileChoice>& choices) {
    for (const TileChoice& choice : choices) {
      Draft tiled = draft.fork();
      offers_.divide(tiled);
      tiled.require(choice.pays);
      note(choices_.staging, tiled, choice.remark);
      offers_.add(std::move(tiled), choice.schedule);
    }
  }

  void addGroups(Draft draft, const Draft& flattened) {
    const std::optional<Groups> groups =
        choices_.spreading.isEnabled ? chooseGroups(draft, offers_.device) : std::nullopt;
    if (!groups) return;
    if (groups->areRagged && !offers_.areFallbacks) {
      Draft together = flattened.fork();
      together.require(together.launch().host(groups->bits) < std::countr_zero(unsigned{kWarpSize}));
      if (addShared(offers_, together, Feeding::Ragged))
        offers_.plan.candidates.back().rounding = offers_.newRounding();
    }
    offers_.divide(draft);
    note(choices_.spreading, draft, "a nested parallel loop is spread over a group of threads");
    const bool roundsItsOwnWay = anyStmt(draft.body(), reducesReals);
    offers_.add(std::move(draft), {.mapping = Mapping::Groups, .groups = *groups}, roundsItsOwnWay);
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
    offers_.divide(tiled);
    offers_.raiseLoads(tiled, kEarlyBytes / 4, !skipsBorders);
    offers_.narrow(tiled);
    SplitBody body = splitBody(tiled, tiled.body());
    tiled.body() = std::move(whole);
    std::optional<TileChoice> choice = chooseJammedTile(tiled, body, offers_.device);
    if (!choice) return false;
    offers_.divide(tiled);
    tiled.require(choice->pays);
    // A thread on a border runs its iterations in turn, which only further waves of blocks can hide.
    if (skipsBorders) {
      const BlockTile& tile = choice->schedule.tile;
      const Value isLong = countIterations(tiled.launch(), tiled.parallel) >=
                           offers_.device.residentThreads() * tile.x.copies * tile.y.copies;
      if (addJammed(draft, false)) {
        offers_.plan.candidates.back().draft.require(!isLong);
        tiled.require(isLong);
      }
    }
    note(choices_.jamming, tiled, choice->remark);
    if (choices_.alternation.isEnabled && !anyStmt(tiled.body(), isLoop) &&
        (!prefersFewThreads(tiled.parallel) || choice->schedule.waves == 0)) {
      note(choices_.alternation, tiled,
           "every second large launch runs backwards, to start on what is cached");
      choice->schedule.alternates =
          countIterations(tiled.launch(), tiled.parallel) >= offers_.device.cacheBytes() / 24;
    }
    offers_.add(std::move(tiled), choice->schedule).fastBody = std::move(body);
    return true;
  }

  const KernelChoices& choices_;
  const Offload& offload_;
  Stmt& parallel_;
  Offers offers_;
  const bool isWorthTuning_;
  /// Of the candidates that are being added: whether to leave out tiles.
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

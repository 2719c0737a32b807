#include "gpu_lower/plan/thread_schedules.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/cost.h"
#include "gpu_lower/plan/sort_keys.h"
#include "gpu_lower/transform/kernels/load_ahead.h"
#include "gpu_lower/transform/kernels/local_arrays.h"
#include "gpu_lower/transform/kernels/object_tables.h"
#include "gpu_lower/transform/kernels/own_rows.h"
#include "gpu_lower/transform/kernels/planes.h"
#include "gpu_lower/transform/kernels/ragged_rows.h"
#include "gpu_lower/transform/kernels/shared_locals.h"
#include "gpu_lower/transform/kernels/split_body.h"
#include "gpu_lower/transform/kernels/tables.h"
#include "gpu_lower/transform/kernels/warps.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Blocks beyond those that run at once even out long iterations, and cost short ones a reduction each.
constexpr int kWavesOfLongIterations = 128;
/// Where a `while` decides how long iterations take, a multiprocessor needs this many blocks to get an
/// average load.
constexpr int kBlocksOfUnevenIterations = 8;
/// With this much for each thread's local arrays, and what its warps use, four blocks fit a multiprocessor.
constexpr int64_t kSharedLocalBytes = 256;
constexpr int64_t kCooperatingSharedBytes = 20 << 10;
/// With this much, four blocks of one warp do.
constexpr int64_t kLoneWarpLocalBytes = 1536;
/// Sorting takes 8 bytes of the device's memory for each iteration.
constexpr int64_t kMostSorted = int64_t{1} << 26;

}  // namespace

bool addWithRows(Offers& offers, const Draft& draft) {
  int shorter = 0;
  for (const int longest : {4, 8, 16, 32}) {
    Draft bounded = draft.fork();
    const auto keep = [&](Draft& same) { return keepRowsInRegisters(same, shorter, longest); };
    if (!attempt(offers.choices.registers, bounded, keep,
                 "a row of up to 32 elements that an inner loop rereads stays in registers"))
      break;
    shorter = longest;
    if (bounded.assumptions.areContradictory()) continue;
    bounded.simplify();
    if (!addShared(offers, bounded, Feeding::Tables)) addThreads(offers, bounded);
    offers.plan.candidates.back().schedule.longestRow = longest;
  }
  return shorter != 0;
}

bool addShared(Offers& offers, const Draft& original, Feeding feeding) {
  if (!canSplitBody(offers.parallel)) return false;
  Draft draft = original.fork();
  offers.divide(draft);
  if (draft.rank() > 1) draft.require(draft.count(draft.rank() - 1) >= kCooperatingThreads);
  const bool changes = feeding == Feeding::Tables
                           ? attempt(offers.choices.tables, draft, shareTables,
                                     "a table that every iteration reads passes through shared memory")
                           : attempt(offers.choices.raggedRows, draft, flattenRaggedRows,
                                     "a warp loads the elements of its rows together");
  if (!changes) return false;
  const int waves = draft.sharedBytes != nullptr ? 1 : kWavesOfLongIterations;
  if (feeding == Feeding::Tables &&
      moveLocalArraysToShared(draft, kCooperatingThreads, kSharedLocalBytes) != 0)
    draft.require(draft.launch().host(draft.sharedBytes) + kCooperatingSharedBytes <=
                  offers.device.sharedBytes());
  offers.add(draft, {.mapping = Mapping::Threads,
                     .threadBits = draft.launch().host.int64(std::countr_zero(unsigned{kCooperatingThreads})),
                     .feeding = feeding,
                     .minBlocks = feeding == Feeding::Tables ? 2U : 0U,
                     .waves = waves});
  return true;
}

void addAhead(Offers& offers, const Draft& original) {
  Draft draft = original.fork();
  if (!attempt(offers.choices.loadingAhead, draft, loadAhead,
               "an inner loop's loads are made several steps ahead"))
    return;
  const Value iterations = countIterations(draft.launch(), draft.parallel);
  draft.require(iterations <= offers.device.busyThreads());
  // Half a warp to a multiprocessor is faster than a whole one to every second.
  const int fewest = prefersFewThreads(draft.parallel) ? kWarpSize : kWarpSize / 2;
  const Value threads = (iterations / offers.device.multiprocessors()).max(fewest).min(kWarpSize);
  offers.add(draft, {.mapping = Mapping::Threads,
                     .threadBits = draft.launch().pin((threads + 1).ceilLog2() - 1),
                     .feeding = Feeding::Ahead,
                     .minBlocks = 1,
                     .waves = kWavesOfLongIterations});
}

void addWithObjects(Offers& offers, const Draft& original) {
  Draft draft = original.fork();
  if (attempt(offers.choices.objects, draft, tabulateObjects,
              "the fields of the objects that every iteration reads are in shared memory"))
    addThreads(offers, draft, Feeding::Objects);
}

void addWithLocals(Offers& offers, const Draft& original) {
  Draft draft = original.fork();
  const auto move = [](Draft& same) {
    return updatesLocalArraysOften(same) ? moveLocalArraysToShared(same, kWarpSize, kLoneWarpLocalBytes) : 0;
  };
  if (!attempt(offers.choices.smallArrays, draft, move,
               "local arrays that inner loops update lie in shared memory"))
    return;
  draft.require(draft.launch().host(draft.sharedBytes) <= offers.device.sharedBytes() / 4);
  offers.divide(draft);
  offers.narrow(draft);
  offers.add(std::move(draft),
             {.mapping = Mapping::Threads,
              .threadBits = original.launch().host.int64(std::countr_zero(unsigned{kWarpSize})),
              .feeding = Feeding::Locals,
              .waves = kWavesOfLongIterations});
}

void addSorted(Offers& offers, const Draft& original) {
  if (!offers.choices.sorting.isEnabled || reducesReals(offers.parallel) || !canSplitBody(offers.parallel) ||
      hasLocalArrays(original.parallel))
    return;
  Draft draft = original.fork();
  offers.divide(draft);
  offers.narrow(draft);
  if (!findSortKeys(draft)) return;
  const Value iterations = countIterations(draft.launch(), draft.parallel);
  draft.require((iterations >= offers.device.residentThreads()) & (iterations <= kMostSorted));
  note(offers.choices.sorting, draft, "iterations that search for like values run side by side");
  offers.add(std::move(draft), {.mapping = Mapping::Sorted});
}

void addPlanes(Offers& offers, const Draft& original) {
  if (original.rank() != 3) return;
  Draft draft = original.fork();
  const BlockTile tile{.x = {2, kWarpSize}, .y = {1, 8, 2, 2}, .minBlocks = 2};
  const Value length = draft.launch().pin(
      (countIterations(draft.launch(), draft.parallel) / (offers.device.residentThreads() * 4))
          .max(16)
          .min(64));
  if (!attempt(
          offers.choices.planes, draft, [&](Draft& same) { return streamPlanes(same, length); },
          "what neighbouring planes both read stays in registers"))
    return;
  offers.divide(draft);
  draft.require(
      (countIterations(draft.launch(), draft.parallel) >= offers.device.busyThreads() * 2 * tile.y.copies) &
      (draft.count(2) >= kWarpSize));
  Substitution renamed;
  SplitBody body{.computation = clone(draft.program(), draft.body(), renamed)};
  offers.add(std::move(draft), {.mapping = Mapping::Jammed, .feeding = Feeding::Planes, .tile = tile})
      .fastBody = std::move(body);
}

void addThreads(Offers& offers, const Draft& original, Feeding feeding) {
  Draft draft = original.fork();
  offers.divide(draft);
  offers.raiseLoads(draft, kEarlyBytes);
  offers.narrow(draft);
  Schedule schedule{.mapping = Mapping::Threads, .feeding = feeding};
  if (isHeavy(draft.body()) && (draft.sharedBytes == nullptr || feeding == Feeding::Objects) &&
      !draft.offload.keepsMapping()) {
    const auto isWhile = [](const Stmt& stmt) { return stmt.kind == StmtKind::Loop; };
    const auto mayEndEarly = [](const Stmt& stmt) {
      return stmt.kind == StmtKind::For && anyStmt(stmt.blocks[0], isLoop) && breaksOut(stmt.blocks[0]);
    };
    schedule.isSquare = anyStmt(draft.body(), isWhile) || anyStmt(draft.body(), mayEndEarly) ||
                        (draft.rank() > 1 && hasCountsFromData(original));
    // Few long threads go in small blocks, so that every multiprocessor gets some.
    const Value share = countIterations(draft.launch(), draft.parallel) /
                        (offers.device.multiprocessors() *
                         (anyStmt(offers.parallel.blocks[kBody], isWhile) ? kBlocksOfUnevenIterations : 1));
    // Neighbouring iterations mostly gather the same records, which stay in the cache if they share a
    // multiprocessor.
    if (!schedule.isSquare && feeding == Feeding::Direct && gathersRecords(original))
      schedule.mostThreads = 2 * kDefaultThreads;
    schedule.threadBits =
        draft.launch().pin((share.max(kWarpSize).min(schedule.mostThreads) + 1).ceilLog2() - 1);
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
      schedule.minBlocks =
          schedule.mostThreads == kDefaultThreads && anyStmt(draft.body(), holdsCostlyLoop) ? 3 : 2;
  }
  offers.add(std::move(draft), schedule);
}

}  // namespace toyc::lower

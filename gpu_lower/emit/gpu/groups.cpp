#include "gpu_lower/emit/gpu/groups.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/emit/gpu/task.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/groups.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Failures are reported in the order of an iteration's statements, and within a nested loop of its
/// iterations.
constexpr int kPlaceBits = 62;
constexpr int kStepBits = 26;

constexpr int kStepsInBatch = 4;
constexpr size_t kLargestBatched = 120;

class Spreader {
 public:
  Spreader(Draft& draft, const Groups& groups, Version& version)
      : draft_(draft),
        launch_(draft.launch()),
        version_(version),
        build_(draft.program(), draft.parallel.span),
        groups_(groups),
        groupBits_(build_(groups.bits)),
        member_(groupBits_),
        memberStep_(groupBits_) {}

  void run() {
    const Value rows = countIterations(launch_, draft_.parallel);
    const Value blockBits =
        groups_.isWholeBlock ? groupBits_
                             : build_.int64(std::countr_zero(static_cast<unsigned>(groups_.threadsInBlock)));
    const Value rowBits = groups_.isWholeBlock ? build_.int64(0) : launch_.pin(blockBits - groupBits_);
    const Value rowsInBlock = launch_.pin(build_.int64(1) << rowBits);
    draft_.require(rows <= kNarrowCount);
    version_.setThreads(build_, groups_.threadsInBlock);
    version_.threads = launch_.pin(build_.int64(1) << blockBits);
    // Leaves a thread the registers to keep many loads in flight.
    version_.minBlocks = groups_.areRagged ? 0 : 2;
    version_.blocks = {rows.divideUp(rowsInBlock), build_.int64(1)};

    build_.block = &version_.code;
    const Value thread = build_.thread();
    member_ = build_.let(groups_.runAlongRows ? thread & (groupSize() - 1) : thread >> rowBits.narrow());
    memberStep_ = groups_.runAlongRows ? build_.int32(1) : rowsInBlock.narrow();
    const Value row = build_.let(
        (build_.blockIndex() << rowBits.narrow()) +
        (groups_.runAlongRows ? thread >> groupBits_.narrow() : thread & (rowsInBlock - 1).narrow()));
    build_.branch(row >= rows.narrow(), [&] { build_.exitThread(); });
    const Value placeBits = launch_.pin(build_.int64(kPlaceBits) - rows.ceilLog2());
    firstPlace_ = row.wide() << placeBits;
    lastStatement_ = launch_.pin((build_.int64(1) << (placeBits - kStepBits)) - 1);
    draft_.body() = build_.collect([&] {
      statement_ = build_.var(build_.int64(0));
      spread(draft_.body());
    });
    serializeNestedLoops(draft_.program(), draft_.parallel);
    emitTask(build_, draft_.offload, draft_.parallel, version_, build_(version_.threads).narrow(), [&] {
      emitIteration(build_, draft_.parallel, splitNumber(build_, launch_, draft_.parallel.operands, row),
                    draft_.body());
      // Every member has the iteration's contributions, and one counts.
      for (const Reduction& reduction : draft_.parallel.loop->reductions)
        build_.branch(member_ > 0, [&] { build_.assign(build_(reduction.variable), reduction.identity); });
    });
  }

 private:
  /// What the group has done to memory since its last barrier.
  struct Accesses {
    bool reads = false;
    bool writes = false;
  };

  Value groupSize() { return launch_.pin((build_.int64(1) << groupBits_).narrow()); }

  void setPlace(Value step) {
    build_.setIteration((build_(statement_).min(lastStatement_) << kStepBits) + firstPlace_ +
                        step.wide().min((1 << kStepBits) - 1));
  }

  /// A barrier stands between each access to memory and the next by other threads of the group, if one
  /// writes.
  void prepareFor(Accesses next) {
    if ((next.writes && (since_.reads || since_.writes)) || (next.reads && since_.writes)) {
      build_.barrier();
      since_ = {};
    }
    since_.reads |= next.reads;
    since_.writes |= next.writes;
  }

  static bool readsWhatMayChange(const Expr* expr) { return isLoad(expr) && !isReadOnly(expr); }

  void spread(const Block& block) {
    for (Stmt* stmt : block) {
      if (isFollowedTogether(*stmt)) {
        follow(*stmt);
        continue;
      }
      const bool writes = !onlyComputes(isParallel(stmt) ? stmt->blocks[kBody] : Block{stmt});
      prepareFor({anyExpr(Block{stmt}, readsWhatMayChange), writes});
      const bool fails = mayFail({stmt});
      if (fails) build_.assign(statement_, build_(statement_) + 1);
      if (isParallel(stmt)) {
        shareOut(*stmt, fails);
      } else {
        if (fails) setPlace(member_);
        build_.branch(writes ? member_.equals(0) : build_.boolean(true), [&] { build_.append(Block{stmt}); });
      }
    }
  }

  void follow(Stmt& stmt) {
    prepareFor({.reads = llvm::any_of(stmt.operands, [](const Expr* operand) {
                  return anyExpr(operand, readsWhatMayChange);
                })});
    const Accesses before = since_;
    for (Block& block : stmt.blocks) {
      since_ = isLoop(stmt) ? Accesses() : before;
      block = build_.collect([&] {
        if (isLoop(stmt)) build_.barrier();
        // What a failed thread has left undone could keep the others here for ever.
        if (stmt.kind == StmtKind::Loop) build_.intrinsic(Intrinsic::ExitIfFailed);
        spread(block);
      });
    }
    if (stmt.kind == StmtKind::For) stmt.unrolling = 1;
    build_.append(Block{&stmt});
    since_ = {true, true};
  }

  struct Share {
    Value first;
    Value step;
    Value count;
  };

  /// Down a column or a ragged row the threads take turns, which keeps the block's accesses close together.
  /// Along a row each warp takes one stretch, so that the step is a constant.
  Share shareOf(Value total) {
    const Value size = groupSize().wide();
    if (!groups_.runAlongRows || groups_.areRagged)
      return {member_.wide(), size, build_.let((total - member_ + size - 1) >> groupBits_)};
    const Value stretch = build_.let(((total + size - 1) >> groupBits_) * kWarpSize);
    const Value start = build_.let(stretch * (member_ / kWarpSize));
    const Value first = build_.let(start + build_.lane());
    return {first, build_.int64(kWarpSize),
            build_.let((total.min(start + stretch) - first + (kWarpSize - 1)) / kWarpSize)};
  }

  static bool endsInOnlyStore(const Stmt& nested) {
    const Block& body = nested.blocks[kBody];
    return nested.loop->reductions.empty() && !body.empty() && body.back()->kind == StmtKind::Assign &&
           isLoad(body.back()->operands[0]) && onlyComputes(Block(body.begin(), body.end() - 1)) &&
           !anyStmt(body, isLoop) && estimateSize(body) <= kLargestBatched;
  }

  /// Runs steps a few at a time, with their stores last, and returns how many it has run.
  Value loadFirst(const Block& body, Value count, llvm::function_ref<Substitution(Value step)> enter) {
    const Value batches = build_.let(count.max(0) / kStepsInBatch);
    build_
        .repeat(batches,
                [&](const Expr* batch) {
                  Block stores;
                  for (int step = 0; step < kStepsInBatch; ++step) {
                    Substitution indices = enter((build_(batch) * kStepsInBatch) + step);
                    Block copy = clone(build_.program, body, indices);
                    Stmt* store = stores.emplace_back(copy.back());
                    copy.pop_back();
                    build_.append(copy);
                    store->operands[1] = build_.let(store->operands[1]);
                  }
                  build_.append(stores);
                })
        ->unrolling = 1;
    return build_.let(batches * kStepsInBatch);
  }

  void shareOut(const Stmt& nested, bool fails) {
    const ParallelLoop& loop = *nested.loop;
    for (const Reduction& reduction : loop.reductions) build_.declare(reduction.variable, reduction.identity);
    const Share share = shareOf(build_.let(build_.iterationsOf(nested)));
    const auto enter = [&](Value step) {
      Substitution indices;
      Value rest = build_.let((step * share.step) + share.first);
      if (fails) setPlace(rest);
      for (size_t dimension = loop.indices.size(); dimension-- > 0;) {
        indices[loop.indices[dimension]] =
            build_.let(dimension == 0 ? rest : rest % nested.operands[dimension]);
        rest = rest / nested.operands[dimension];
      }
      return indices;
    };
    const Value done = !fails && endsInOnlyStore(nested) ? loadFirst(nested.blocks[kBody], share.count, enter)
                                                         : build_.int64(0);
    build_.times(share.count - done, [&](Value step) {
      Substitution indices = enter(step + done);
      build_.append(clone(build_.program, nested.blocks[kBody], indices));
    });
    if (loop.reductions.empty()) return;

    const Value totals =
        groups_.runAlongRows ? combineNeighbours(loop.reductions) : combineColumn(loop.reductions);
    deliverTotals(build_, loop.reductions, totals);
  }

  Value combineNeighbours(const Reductions& reductions) {
    combineLanes(build_, reductions, groups_.areRagged ? groupSize() : build_.int32(kWarpSize));
    const Value slots =
        build_.sharedArray(partialResults(build_, reductions)->type, groups_.threadsInBlock / kWarpSize);
    build_.branch(groupSize() > kWarpSize,
                  [&] { combineWarps(build_, reductions, groupSize() >> 5, slots); });
    return build_.let(partialResults(build_, reductions));
  }

  Value combineColumn(const std::vector<Reduction>& reductions) {
    const Value slots = build_.sharedArray(partialResults(build_, reductions)->type, groups_.threadsInBlock);
    const auto publish = [&] { build_.assign(slots[build_.thread()], partialResults(build_, reductions)); };
    publish();
    build_.barrier();
    build_.times(groupBits_.narrow(), [&](Value round) {
      const Value half = build_.let(groupSize() >> (round + 1));
      build_.branch(member_ < half, [&] {
        combineInto(build_, reductions, build_.let(slots[build_.thread() + (half * memberStep_)]));
        publish();
      });
      build_.barrier();
    });
    return build_.let(slots[build_.thread() - (member_ * memberStep_)]);
  }

  Draft& draft_;
  LaunchValues& launch_;
  Version& version_;
  Emitter build_;
  const Groups& groups_;
  Value groupBits_;
  /// This thread's position in its group, and how far apart the group's threads are.
  Value member_;
  Value memberStep_;
  Accesses since_;
  /// Where the iteration comes in the order of failures, and a variable that counts its statements which may
  /// fail.
  const Expr* firstPlace_ = nullptr;
  const Expr* statement_ = nullptr;
  const Expr* lastStatement_ = nullptr;
};

}  // namespace

void mapToGroups(Draft& draft, const Groups& groups, Version& version) {
  Spreader(draft, groups, version).run();
}

}  // namespace toyc::lower

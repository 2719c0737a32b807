#include "gpu_lower/emit/gpu/groups.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "gpu_lower/capture/device_code.h"
#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/emit/gpu/task.h"
#include "gpu_lower/model/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Failures are reported in the order of an iteration's statements, and within a nested loop of its
/// iterations.
constexpr int kStatementBits = 7;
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
    const Value rowBits = launch_.pin(
        build_.int64(std::countr_zero(static_cast<unsigned>(groups_.threadsInBlock))) - groupBits_);
    const Value rowsInBlock = launch_.pin(build_.int64(1) << rowBits);
    draft_.require(rows <= kNarrowCount);
    version_.setThreads(build_, groups_.threadsInBlock);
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
    build_.append(draft_.parallel.blocks[kSetup]);
    draft_.body() = build_.collect([&] { rewriteBody(row); });
    serializeNestedLoops(draft_.program(), draft_.parallel);
    emitIteration(build_, draft_.parallel, splitNumber(build_, launch_, draft_.parallel.operands, row),
                  draft_.body());
  }

 private:
  Value groupSize() { return launch_.pin((build_.int64(1) << groupBits_).narrow()); }

  void setPlace(Value step) {
    build_.setIteration(build_(statementNumber_) + step.wide().min((1 << kStepBits) - 1));
  }

  /// A barrier stands between each access to memory and the next by other threads of the group, if one
  /// writes.
  void rewriteBody(Value row) {
    int64_t failing = 0;
    bool hasRead = false;
    bool hasWritten = false;
    for (Stmt* stmt : Block(draft_.body())) {
      const bool writes = !onlyComputes(stmt->kind == StmtKind::Parallel ? stmt->blocks[kBody] : Block{stmt});
      const bool reads =
          anyExpr(Block{stmt}, [](const Expr* expr) { return isLoad(expr) && !isReadOnly(expr); });
      if ((writes && (hasRead || hasWritten)) || (reads && hasWritten)) {
        build_.barrier();
        hasRead = hasWritten = false;
      }
      hasRead |= reads;
      hasWritten |= writes;
      const bool fails = mayFail({stmt});
      if (fails)
        statementNumber_ =
            ((row.wide() << kStatementBits) + std::min<int64_t>(failing++, (1 << kStatementBits) - 1))
            << kStepBits;
      if (stmt->kind == StmtKind::Parallel) {
        shareOut(*stmt, fails);
      } else {
        if (fails) setPlace(member_);
        build_.branch(writes ? member_.equals(0) : build_.boolean(true), [&] { build_.append(Block{stmt}); });
      }
    }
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
    for (size_t index = 0; index < loop.reductions.size(); ++index) {
      const Reduction& reduction = loop.reductions[index];
      build_.assign(reduction.target,
                    build_.call(reduction.combine, {reduction.target, totals.field(index)}));
    }
  }

  /// Every member of the group gets the same totals, since combining is commutative.
  Value combineNeighbours(const std::vector<Reduction>& reductions) {
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      build_.branch(groups_.areRagged ? groupSize() > distance : build_.boolean(true), [&] {
        combineInto(build_, reductions,
                    build_.shuffle(partialResults(build_, reductions), build_.lane() ^ distance));
      });
    }
    const Value ofWarps =
        build_.sharedArray(partialResults(build_, reductions)->type, groups_.threadsInBlock / kWarpSize);
    build_.branch(groupSize() > kWarpSize, [&] {
      build_.branch(build_.lane().equals(0),
                    [&] { build_.assign(ofWarps[build_.warp()], partialResults(build_, reductions)); });
      build_.barrier();
      for (const Reduction& reduction : reductions)
        build_.assign(build_(reduction.variable), reduction.identity);
      const Value first = build_.let((build_.thread() - member_) >> 5);
      build_.times(groupSize() >> 5,
                   [&](Value warp) { combineInto(build_, reductions, build_.let(ofWarps[first + warp])); });
    });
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
  /// Where the statement that is being emitted comes in the order of failures.
  const Expr* statementNumber_ = nullptr;
};

}  // namespace

void mapToGroups(Draft& draft, const Groups& groups, Version& version) {
  Spreader(draft, groups, version).run();
}

}  // namespace toyc::lower

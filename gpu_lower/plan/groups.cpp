#include "gpu_lower/plan/groups.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/plan/operands.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int kThreads = 512;
/// A block lasts as long as its longest row, so ragged rows get smaller ones.
constexpr int kRaggedThreads = 128;
constexpr int64_t kSharedBytesPerThread = 64;
constexpr int64_t kSharedBytesPerWarp = 1024;
constexpr int64_t kIterationsPerMember = 4;
constexpr int64_t kRereadByMember = 16;
constexpr int64_t kTypicalRow = 16;

bool canShareOut(const Stmt& nested) {
  const ParallelLoop& loop = *nested.loop;
  const auto isLocal = [](const Reduction& reduction) { return rootVariable(reduction.target) != nullptr; };
  return !loop.scan && nested.blocks[kSetup].empty() && nested.blocks[kTeardown].empty() &&
         llvm::all_of(loop.reductions, isLocal) && !breaksOut(nested.blocks[kBody]) &&
         assignsOnlyTotals(nested);
}

bool isUnknown(const Stmt& stmt) {
  return stmt.is(Intrinsic::NewObject) || (stmt.kind == StmtKind::Call && !stmt.function->isPure);
}

/// Adds up the sizes of the reductions' variables.
bool canSpread(const Block& block, int64_t& sharedBytes) {
  return llvm::all_of(block, [&](Stmt* stmt) {
    if (isParallel(stmt)) {
      for (const Reduction& reduction : stmt->loop->reductions)
        sharedBytes += layoutOf(reduction.variable->type).size;
      return canShareOut(*stmt);
    }
    if (isFollowedTogether(*stmt))
      return llvm::all_of(stmt->blocks, [&](const Block& inner) { return canSpread(inner, sharedBytes); });
    return onlyComputes({stmt}) || !stmt->blocks.empty() ||
           (stmt->variable == nullptr && assignedOutside({stmt}).empty());
  });
}

bool isLegal(const Draft& draft, int64_t mostSharedBytes) {
  const Stmt& parallel = draft.parallel;
  int64_t sharedBytes = 0;
  return parallel.blocks[kTeardown].empty() && onlyComputes(parallel.blocks[kSetup]) &&
         assignsOnlyTotals(parallel) && !anyStmt(draft.body(), isUnknown) &&
         !draft.offload.effects.of(draft.body()).has(kPrints) &&
         !anyExpr(draft.body(), [](const Expr* expr) { return expr->op == Op::AddressOf; }) &&
         holdsParallel(draft.body()) && canSpread(draft.body(), sharedBytes) &&
         sharedBytes <= mostSharedBytes;
}

/// The most iterations that a nested loop has, as far as the launch tells.
Value longestNested(const Draft& draft) {
  AffineAnalysis analysis(draft.program(), draft.parallel);
  Emitter& host = draft.launch().host;
  Value longest = host.int64(1);
  forEachStmt(draft.body(), [&](const Stmt& stmt) {
    if (!isParallel(&stmt)) return;
    Value iterations = host.int64(1);
    for (const Variable* index : stmt.loop->indices) {
      const std::optional<Bounds> bounds = analysis.boundsOfCount(index);
      const Expr* most = bounds ? draft.atLaunch(analysis, bounds->greatest) : nullptr;
      iterations =
          iterations * (most != nullptr ? host(most).max(0).min(kNarrowCount) : host.int64(kMostThreads));
      iterations = iterations.min(kNarrowCount);
    }
    longest = longest.max(iterations);
  });
  return draft.launch().pin(longest);
}

Groups wholeBlock(const Draft& draft, Value threads, int most) {
  return {.threadsInBlock = most,
          .bits = draft.launch().pin(threads.max(kWarpSize).min(most).ceilLog2()),
          .areRagged = true,
          .isWholeBlock = true};
}

/// All threads of a block must meet at each barrier, so where iterations go their own ways a block runs one.
Groups chooseBlocks(Draft& draft, Device& device) {
  const Value longest = longestNested(draft);
  const Value rows = countIterations(draft.launch(), draft.parallel);
  draft.require((longest >= kWarpSize) & (rows < device.residentThreads()));
  return wholeBlock(draft, (longest / 2).min((device.residentThreads() / rows).max(kRaggedThreads)),
                    kThreads);
}

class GroupChooser {
 public:
  GroupChooser(Draft& draft, Device& device)
      : draft_(draft),
        device_(device),
        host_(draft.launch().host),
        analysis_(draft.program(), draft.parallel),
        rows_(countIterations(draft.launch(), draft.parallel)) {
    for (Stmt* stmt : draft.body()) {
      if (isParallel(stmt) &&
          (nested_ == nullptr || (nested_->loop->reductions.empty() && !stmt->loop->reductions.empty())))
        nested_ = stmt;
    }
  }

  Groups run() {
    int alongRows = 0;
    int alongColumns = 0;
    for (const Access& access : describeNest(draft_.parallel, analysis_).accesses) {
      if (!llvm::is_contained(access.loops, nested_)) continue;
      const std::optional<Affine>& offset = access.positions.front();
      const Polynomial outer = offset ? offset->coefficient(draft_.index(draft_.rank() - 1)) : 0;
      if (!offset || (!outer.isZero() && !offset->coefficient(nested_->loop->indices.back()).isZero()))
        ++(offset && outer.constant() ? alongColumns : alongRows);
    }
    Groups groups{.threadsInBlock = kThreads, .runAlongRows = alongRows >= alongColumns};
    // With this many iterations, a thread to each keeps the GPU busy.
    if (alongRows == 0 || !groups.runAlongRows) draft_.require(rows_ < device_.residentThreads() / 2);
    Value size = device_.residentThreads() * 2 / rows_;
    const Expr* count = draft_.atLaunch(analysis_, host_.iterationsOf(*nested_));
    if (count == nullptr && groups.runAlongRows) {
      const Value length = meanLength();
      groups = {.threadsInBlock = kRaggedThreads, .areRagged = true};
      size = size.max(kWarpSize).min(kRaggedThreads).min(length / 2).max(1);
    } else {
      // Rows want a whole warp, and columns leave room for several neighbours in one.
      size = size.max(groups.runAlongRows ? kWarpSize : 2).min(groups.runAlongRows ? kThreads : kThreads / 4);
    }
    if (count != nullptr) {
      draft_.require(host_(count) >= kWarpSize);
      // A row that is read again must still be in the cache, so few can be under way at once.
      if (groups.runAlongRows && llvm::count_if(draft_.body(), isParallel) > 1)
        size = size.max(host_(count) / kRereadByMember).min(kThreads);
      size = size.min(host_(count) / kIterationsPerMember).max(groups.runAlongRows ? kWarpSize : 1);
    }
    groups.bits = draft_.launch().pin((size + 1).ceilLog2() - 1);
    return groups;
  }

 private:
  /// A guess at how many iterations the nested loop has. Rows that run through an array share it out among
  /// them.
  Value meanLength() {
    const Variable* index = nested_->loop->indices.back();
    const std::optional<Bounds> bounds = analysis_.boundsOfCount(index);
    if (bounds && draft_.launch().isInvariant(bounds->greatest)) return host_(bounds->greatest) / 2;
    AffineAnalysis inRow(draft_.program(), *nested_);
    for (const Access& access : describeNest(*nested_, inRow).accesses) {
      const Buffer* buffer = draft_.resolve(access.element).buffer;
      if (buffer != nullptr && access.positions.front() &&
          isUnit(access.positions.front()->coefficient(index)))
        return (host_(buffer->end) - buffer->begin) / rows_;
    }
    return host_.int64(kTypicalRow);
  }

  Draft& draft_;
  Device& device_;
  Emitter& host_;
  AffineAnalysis analysis_;
  Value rows_;
  /// The first with a reduction, if any has one.
  Stmt* nested_ = nullptr;
};

}  // namespace

bool isFollowedTogether(Stmt& stmt) {
  if (stmt.blocks.empty() || isParallel(&stmt) || onlyComputes({&stmt})) return false;
  return holdsParallel({&stmt}) || breaksOut({&stmt}) || !assignedOutside({&stmt}).empty();
}

std::optional<Groups> chooseLoneGroup(const Draft& draft) {
  if (draft.offload.keepsMapping() || !isLegal(draft, kSharedBytesPerWarp)) return std::nullopt;
  return wholeBlock(draft, longestNested(draft) / 2, kMostThreads);
}

std::optional<Groups> chooseGroups(Draft& draft, Device& device) {
  if (!draft.parallel.loop->reductions.empty() || !isLegal(draft, kSharedBytesPerThread)) return std::nullopt;
  if (llvm::any_of(draft.body(), [](Stmt* stmt) { return isFollowedTogether(*stmt); }))
    return chooseBlocks(draft, device);
  return GroupChooser(draft, device).run();
}

}  // namespace toyc::lower

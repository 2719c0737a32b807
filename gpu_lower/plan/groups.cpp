#include "gpu_lower/plan/groups.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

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
constexpr int64_t kIterationsPerMember = 4;
constexpr int64_t kRereadByMember = 16;
constexpr int64_t kTypicalRow = 16;

bool isNested(const Stmt* stmt) { return stmt->kind == StmtKind::Parallel; }

bool canShareOut(const Stmt& nested) {
  const ParallelLoop& loop = *nested.loop;
  const auto assignsOnlyItsOwn = [&](const Block& block) {
    return llvm::all_of(assignedOutside(block), [&](const Variable* variable) {
      return llvm::any_of(loop.reductions,
                          [&](const Reduction& reduction) { return reduction.variable == variable; });
    });
  };
  const auto isLocal = [](const Reduction& reduction) { return rootVariable(reduction.target) != nullptr; };
  return !loop.scan && nested.blocks[kSetup].empty() && nested.blocks[kTeardown].empty() &&
         llvm::all_of(loop.reductions, isLocal) && !breaksOut(nested.blocks[kBody]) &&
         assignsOnlyItsOwn(nested.blocks[kBody]);
}

bool isUnknown(const Stmt& stmt) {
  return stmt.is(Intrinsic::NewObject) || (stmt.kind == StmtKind::Call && !stmt.function->isPure);
}

bool isLegal(const Draft& draft) {
  const Stmt& parallel = draft.parallel;
  if (!parallel.loop->reductions.empty() || !parallel.blocks[kTeardown].empty() ||
      !onlyComputes(parallel.blocks[kSetup]) || !assignedOutside(draft.body()).empty() ||
      anyStmt(draft.body(), isUnknown) || draft.offload.effects.of(draft.body()).has(kPrints) ||
      anyExpr(draft.body(), [](const Expr* expr) { return expr->op == Op::AddressOf; }))
    return false;
  int64_t sharedBytes = 0;
  for (Stmt* stmt : draft.body()) {
    if (isNested(stmt)) {
      if (!canShareOut(*stmt)) return false;
      for (const Reduction& reduction : stmt->loop->reductions)
        sharedBytes += layoutOf(reduction.variable->type).size;
    } else if (!onlyComputes({stmt})) {
      const bool definesValue = stmt->blocks.empty() && stmt->variable != nullptr;
      if (definesValue || !assignedOutside({stmt}).empty()) return false;
    }
  }
  return llvm::any_of(draft.body(), isNested) && sharedBytes <= kSharedBytesPerThread;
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
      if (isNested(stmt) &&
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
      if (groups.runAlongRows && llvm::count_if(draft_.body(), isNested) > 1)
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

std::optional<Groups> chooseLoneGroup(const Draft& draft) {
  if (draft.offload.keepsMapping() || !isLegal(draft)) return std::nullopt;
  return Groups{.threadsInBlock = kMostThreads,
                .bits = draft.launch().host.int64(std::countr_zero(unsigned{kMostThreads})),
                .areRagged = true};
}

std::optional<Groups> chooseGroups(Draft& draft, Device& device) {
  return isLegal(draft) ? std::optional(GroupChooser(draft, device).run()) : std::nullopt;
}

}  // namespace toyc::lower

#include "gpu_lower/transform/kernels/collapse.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include "gpu_lower/model/loop_ranges.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/kernels/separate_arrays.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool isOnlyABody(const Stmt& nested) {
  const Block& body = nested.blocks[kBody];
  return nested.loop->reductions.empty() && !nested.loop->scan && nested.blocks[kSetup].empty() &&
         nested.blocks[kTeardown].empty() && !breaksOut(body) && assignedOutside(body).empty() &&
         !anyExpr(body, [](const Expr* expr) { return expr->op == Op::AddressOf; });
}

/// Makes the nested loop at one place in the body further dimensions.
class Collapser {
 public:
  Collapser(Draft& draft, Block::iterator position)
      : draft_(draft),
        nested_(**position),
        analysis_(draft.program(), draft.parallel),
        nest_(describeNest(draft.parallel, analysis_)),
        build_(draft.program(), nested_.span),
        isWithin_(build_(build_.boolean(true))),
        isSpare_(isWithin_),
        repeated_(draft.body().begin(), position),
        others_(std::next(position), draft.body().end()) {
    const auto isStore = [](const Stmt* stmt) {
      return stmt->kind == StmtKind::Assign && isLoad(stmt->operands[0]);
    };
    Block stores;
    llvm::copy_if(repeated_, std::back_inserter(stores), isStore);
    llvm::erase_if(repeated_, isStore);
    others_.insert(others_.begin(), stores.begin(), stores.end());
  }

  bool run() {
    if (!isOnlyABody(nested_) || !isRepeatable(repeated_) || !canRunApart()) return false;
    bool isKnown = false;
    const Block start = build_.collect([&] {
      isKnown = llvm::all_of(llvm::seq(nested_.operands.size()), [&](size_t axis) { return addAxis(axis); });
    });
    if (!isKnown) return false;
    for (const Expr* test : tests_) draft_.require(test);
    for (const Expr* count : counts_) {
      draft_.require(draft_.launch().pin(count) > 0);
      draft_.parallel.operands.push_back(draft_.launch().pin(count));
    }
    llvm::append_range(draft_.parallel.loop->indices, indices_);
    draft_.body() = build_.collect([&] {
      build_.append(repeated_);
      build_.append(start);
      build_.branch(
          isWithin_, [&] { build_.append(nested_.blocks[kBody]); },
          [&] {
            build_.branch(isSpare_ & build_.boolean(!others_.empty()), [&] { build_.append(others_); });
          });
    });
    return true;
  }

 private:
  /// Whether the other statements only store, to elements that the nested loop never uses. One more iteration
  /// can then make them.
  bool canRunApart() {
    if (others_.empty()) return true;
    const auto isPlainStore = [&](const Stmt* stmt) {
      if (isTimelessConstant(*stmt)) return true;
      const BufferAccess store =
          stmt->kind == StmtKind::Assign ? draft_.resolve(stmt->operands[0]) : BufferAccess();
      return store && isPrivateToItsAccesses(*store.buffer) && isTimeless(store.offset) &&
             isTimeless(stmt->operands[1]);
    };
    if (nest_.isOpaque || nest_.mayFail || nested_.operands.size() != 1 ||
        !llvm::all_of(others_, isPlainStore))
      return false;
    for (const Access& store : nest_.accesses) {
      for (const Access& other : nest_.accesses) {
        if (!llvm::is_contained(others_, store.stmt) || other.array != store.array ||
            llvm::is_contained(others_, other.stmt))
          continue;
        tests_.push_back(analysis_.alwaysHolds(build_.binary(
            Op::NotEqual, draft_.resolve(store.element).offset, draft_.resolve(other.element).offset)));
      }
    }
    return llvm::all_of(
        tests_, [&](const Expr* test) { return test != nullptr && draft_.launch().isInvariant(test); });
  }

  bool addAxis(size_t axis) {
    Variable* own = nested_.loop->indices[axis];
    const Value count = build_(nested_.operands[axis]);
    const Expr* most = draft_.atLaunch(analysis_, count);
    const bool isEven = most != nullptr;
    // A triangle becomes the rectangle around it, under a guard.
    const std::optional<Affine> form =
        isClampedAtZero(analysis_, count) ? analysis_.countOf(own) : std::nullopt;
    if (!isEven) {
      const std::optional<Bounds> bounds = form ? analysis_.boundsOfCount(own)
                                           : variesPeriodically(analysis_, count) ? analysis_.bounds(count)
                                                                                  : std::nullopt;
      if (!bounds || !draft_.launch().isInvariant(bounds->greatest)) return false;
      tests_.push_back(bounds->areValid);
      most = bounds->greatest;
    }
    const Value longest = draft_.launch().pin(most);
    const Value index = build_(indices_.emplace_back(build_.makeCounter()));
    const Value width = build_(counts_.emplace_back(others_.empty() ? longest : longest.max(0) + 1));
    const Value length = isEven ? longest : form ? build_(form->toExpr(build_)) : count;
    // The spare iteration is next to the row, where a tile that loads for it is most likely within the
    // arrays.
    if (!isEven && form && endsTogether(own, *form)) {
      const Value position = length - draft_.launch().pin(width) + index;
      build_.declare(own, position);
      isWithin_ = isWithin_ & (position >= 0);
      isSpare_ = index.equals(longest.max(0) - length.max(0));
    } else {
      build_.declare(own, index);
      if (!isEven || !others_.empty()) isWithin_ = isWithin_ & (index < length);
      isSpare_ = index.equals(length.max(0));
    }
    return true;
  }

  /// Whether fewer accesses move with the outer indices if the rows of a triangle line up at their ends.
  bool endsTogether(const Variable* index, const Affine& count) const {
    int gain = 0;
    for (const Access& access : nest_.accesses) {
      if (!access.positions.front()) continue;
      const Affine& offset = *access.positions.front();
      gain += static_cast<int>(offset.terms.size()) -
              static_cast<int>((offset + (count * offset.coefficient(index))).terms.size());
    }
    return gain > 0;
  }

  Draft& draft_;
  const Stmt& nested_;
  AffineAnalysis analysis_;
  Nest nest_;
  Emitter build_;
  /// Whether an iteration is one of the nested loop's, and else whether it is the one that runs `others_`.
  Value isWithin_;
  Value isSpare_;
  /// The statements around the nested loop: those that every iteration runs, and the rest.
  Block repeated_;
  Block others_;
  std::vector<Variable*> indices_;
  Exprs counts_;
  Exprs tests_;
};

bool collapseNested(Draft& draft) {
  const auto nested = llvm::find_if(draft.body(), isParallel);
  return nested != draft.body().end() && Collapser(draft, nested).run();
}

}  // namespace

bool isRepeatable(const Block& block) {
  return onlyComputes(block) && !anyStmt(block, isLoop) && assignedOutside(block).empty() &&
         !anyExpr(block, [](const Expr* expr) { return isLoad(expr) && !isReadOnly(expr); });
}

bool isClampedAtZero(AffineAnalysis& analysis, const Expr* count) {
  const Expr* clamp = analysis.definition(count);
  if (analysis.analyze(count) || clamp->op == Op::Maximum) return true;
  if (clamp->op != Op::Conditional) return false;
  const bool outcome = !(*clamp)[1]->isConstant(0);
  const Expr* test = analysis.definition((*clamp)[0]);
  if (test->op != Op::Less && test->op != Op::LessEqual) return false;
  const std::optional<Affine> low = analysis.analyze((*test)[outcome ? 0 : 1]);
  const std::optional<Affine> high = analysis.analyze((*test)[outcome ? 1 : 0]);
  const std::optional<Affine> form = analysis.analyze(analysis.unclamped(count));
  if (!low || !high || !form) return false;
  // The count is kept where `high - low` is at least 1 or at least 0.
  const Affine gap = *form - (*high - *low);
  const int64_t least = (test->op == Op::Less) == outcome ? 1 : 0;
  return gap.isInvariant() && gap.offset.constant().value_or(INT32_MAX) + least <= 1;
}

size_t collapseNestedLoops(Draft& draft) {
  size_t count = 0;
  while (!draft.offload.keepsMapping() && collapseNested(draft)) ++count;
  return count;
}

}  // namespace toyc::lower

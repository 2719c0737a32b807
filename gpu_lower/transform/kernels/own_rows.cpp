#include "gpu_lower/transform/kernels/own_rows.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int64_t kMostRowBytes = 256;
constexpr size_t kLargestStep = 40;

/// Whether the access moves with the innermost loop around it and with the iteration, and with nothing else.
bool isAlongOwnRow(const Draft& draft, const Access& access) {
  const std::optional<Affine>& offset = access.positions.front();
  if (access.loops.empty() || !offset || !offset->narrowings.empty() || !isReadOnly(access.element))
    return false;
  const Stmt& loop = *access.loops.back();
  const auto isOwn = [&](const Affine::Term& term) {
    return term.counter == loop.variable || llvm::is_contained(draft.parallel.loop->indices, term.counter);
  };
  const Block& step = loop.blocks[0];
  return loop.kind == StmtKind::For && offset->terms.size() > 1 &&
         !offset->coefficient(loop.variable).isZero() && llvm::all_of(offset->terms, isOwn) &&
         !anyStmt(step, isLoop) && !breaksOut(step) && estimateSize(step) <= kLargestStep;
}

class RowKeeper {
 public:
  RowKeeper(Draft& draft, int shorter, int longest)
      : draft_(draft),
        analysis_(draft.program(), draft.parallel),
        build_(draft.program(), draft.parallel.span, &loads_),
        shorter_(shorter),
        longest_(longest) {}

  size_t run() {
    llvm::MapVector<Stmt*, std::vector<Row>> loops;
    const Nest nest = describeNest(draft_.parallel, analysis_);
    for (const bool rereads : {true, false}) {
      for (const Access& access : nest.accesses) {
        if (!isAlongOwnRow(draft_, access) || (access.loops.size() > 1) != rereads) continue;
        if (std::optional<Row> row = load(access, rereads))
          loops[access.loops.back()].push_back(std::move(*row));
      }
    }
    if (loops.empty()) return 0;
    draft_.require((build_(length_) > shorter_) & (build_(length_) <= longest_));
    if (draft_.assumptions.areContradictory()) return loops.size();
    for (const auto& [loop, rows] : loops) writeOut(*loop, rows);
    draft_.body().insert(draft_.body().begin(), loads_.begin(), loads_.end());
    return loops.size();
  }

 private:
  struct Row {
    const Expr* element = nullptr;
    Exprs values;
  };

  /// A row that is read once is used only if it is in registers anyway.
  std::optional<Row> load(const Access& access, bool mayBeNew) {
    const Stmt& loop = *access.loops.back();
    const Expr* length = draft_.atLaunch(analysis_, loop.operands[0]);
    const BufferAccess place = draft_.resolve(access.element);
    const Expr* isInside = draft_.alwaysInside(analysis_, place);
    if (length == nullptr || isInside == nullptr || place.buffer->escapes ||
        (length_ != nullptr && !equal(length, length_)))
      return std::nullopt;
    Exprs elements;
    for (int step = 0; step < longest_; ++step) {
      const Expr* offset = substitute(build_.program, access.positions.front()->toExpr(build_),
                                      {{loop.variable, build_.constant(step, loop.variable->type)}});
      elements.push_back(
          bufferElement(build_, *place.buffer, offset, static_cast<unsigned>(access.element->integer)));
    }
    if (!rows_.contains(elements.back())) {
      if (!mayBeNew || (bytes_ += longest_ * layoutOf(access.element->type).size) > kMostRowBytes)
        return std::nullopt;
      for (const auto& [step, element] : llvm::enumerate(elements)) {
        const Value exists =
            std::cmp_less_equal(step, shorter_) ? build_(build_.boolean(true)) : build_(length) > step;
        rows_[elements.back()].push_back(build_.snapshot(exists.select(element, build_.zero(element->type))));
      }
    }
    length_ = length;
    draft_.require(isInside);
    return Row{access.element, rows_[elements.back()]};
  }

  /// Branches between the steps keep their loads from overlapping, so the longest rows get a copy without.
  void writeOut(Stmt& loop, const std::vector<Row>& rows) {
    const uint32_t label = build_.program.makeLabel();
    const auto emitSteps = [&](int certain) {
      for (int step = 0; step < longest_; ++step) {
        if (step >= certain) build_.branch(build_(length_) <= step, [&] { build_.leave(label); });
        Substitution renamed = {{loop.variable, build_.constant(step, loop.variable->type)}};
        const Block copy = clone(build_.program, loop.blocks[0], renamed);
        for (const Row& row : rows) {
          const Expr* element = substitute(build_.program, row.element, renamed);
          rewrite(build_.program, copy,
                  [&](const Expr* expr) { return equal(expr, element) ? row.values[step] : expr; });
        }
        build_.append(copy);
      }
    };
    Block steps = build_.collect([&] {
      build_.branch(
          build_(length_).equals(longest_), [&] { emitSteps(longest_); }, [&] { emitSteps(shorter_ + 1); });
    });
    loop = {.kind = StmtKind::Scope, .span = loop.span, .blocks = {std::move(steps)}, .label = label};
  }

  Draft& draft_;
  AffineAnalysis analysis_;
  Block loads_;
  Emitter build_;
  int shorter_;
  int longest_;
  /// Of all the rows, as the launch knows it.
  const Expr* length_ = nullptr;
  std::map<const Expr*, Exprs, ExprOrder> rows_;
  int64_t bytes_ = 0;
};

}  // namespace

size_t keepRowsInRegisters(Draft& draft, int shorter, int longest) {
  return RowKeeper(draft, shorter, longest).run();
}

bool walksOwnRows(const Draft& draft) {
  AffineAnalysis analysis(draft.program(), draft.parallel);
  return llvm::any_of(describeNest(draft.parallel, analysis).accesses, [&](const Access& access) {
    const std::optional<Affine>& offset = access.positions.front();
    return !access.loops.empty() && offset &&
           std::abs(offset->coefficient(draft.index(draft.rank() - 1)).constant().value_or(2)) > 1 &&
           llvm::any_of(access.loops,
                        [&](const Stmt* loop) { return !offset->coefficient(loop->variable).isZero(); });
  });
}

}  // namespace toyc::lower

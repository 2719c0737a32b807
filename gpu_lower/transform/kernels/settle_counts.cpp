#include "gpu_lower/transform/kernels/settle_counts.h"

#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/kernels/guards.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int kDeepest = 6;

/// The value as an invariant, wherever the `tests` that this adds hold; or null.
const Expr* settle(AffineAnalysis& analysis, Emitter& build, const Expr* value, Exprs& tests, int depth) {
  if (const Expr* known = analysis.invariant(value)) return known;
  if (const std::optional<Affine> form = analysis.analyze(value))
    return form->isInvariant() && form->narrowings.empty() ? build.convert(form->toExpr(build), value->type)
                                                           : nullptr;
  Expr copy = *analysis.definition(value);
  if (const std::optional<Affine> slack = slackOf(analysis, &copy, true, tests))
    return slack->isInvariant() ? static_cast<const Expr*>(build(slack->toExpr(build)) >= 0) : nullptr;
  if (depth == kDeepest ||
      !llvm::is_contained({Op::Conditional, Op::Maximum, Op::Not, Op::And, Op::Or, Op::Multiply}, copy.op))
    return nullptr;
  for (const Expr*& operand : copy.operands) operand = settle(analysis, build, operand, tests, depth + 1);
  return llvm::is_contained(copy.operands, nullptr) ? nullptr : build.fold(std::move(copy));
}

}  // namespace

void settleCounts(Draft& draft) {
  if (!anyStmt(draft.body(), isLoop)) return;
  AffineAnalysis analysis(draft.program(), draft.parallel);
  Emitter build(draft.program(), draft.parallel.span);
  forEachStmt(draft.body(), [&](Stmt& loop) {
    if (!isLoop(loop)) return;
    for (const Expr*& count : loop.operands) {
      Exprs tests;
      const Expr* settled =
          analysis.invariant(count) == nullptr ? settle(analysis, build, count, tests, 0) : nullptr;
      if (settled == nullptr || !draft.launch().isInvariant(build.all(tests))) continue;
      count = settled;
      for (const Expr* test : tests) draft.require(test);
    }
  });
}

}  // namespace toyc::lower

#pragma once

#include <optional>
#include <vector>

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// For a comparison of affine values by `<` or `<=`: one that is not negative just where it has this outcome,
/// if the `tests` that this adds hold.
std::optional<Affine> slackOf(AffineAnalysis& analysis, const ir::Expr* condition, bool outcome,
                              ir::Exprs& tests);

struct Guard {
  /// Affine values of a loop's indices. An iteration is within the guard if none is negative.
  std::vector<Affine> slacks;
  /// What any iteration may have to do besides: the body without the branch that has the loops.
  ir::Block rest;
};

/// Where the body's inner loops stand under comparisons of its indices, as in a triangle, leaves it with that
/// branch alone. The caller must then drop the effects of the iterations outside the guard, and run the rest;
/// the draft's assumptions make their loads safe.
std::optional<Guard> takeGuard(Draft& draft);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/model/affine.h"

/// What the counts of loops tell of their ranges, where the ends are not affine.
namespace toyc::lower {

/// `bound + shift`.
struct RangeEnd {
  const ir::Expr* bound = nullptr;
  int64_t shift = 0;
};

/// What `start + steps` does not exceed, if the counter in `steps` is that of a rising range from `start`.
std::optional<RangeEnd> findRangeEnd(AffineAnalysis& analysis, const ir::Expr* start,
                                     const Affine::Term& steps);

/// Whether a value varies only with remainders by small constants, as the length of a checkerboard's rows
/// does.
bool variesPeriodically(AffineAnalysis& analysis, const ir::Expr* value, int level = 0);

}  // namespace toyc::lower

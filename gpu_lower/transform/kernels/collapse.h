#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Makes a nested parallel loop whose counts are affine, or differ only with a parity, further dimensions of
/// the loop itself. What precedes it is then run by each of its iterations, so that must only compute, from
/// read-only memory and with no loop; but there may be stores around it, to elements that it does not use.
/// Returns how many loops it absorbed.
size_t collapseNestedLoops(Draft& draft);

/// Whether the count is its affine form wherever that is positive. Then no guard needs the count itself.
bool isClampedAtZero(AffineAnalysis& analysis, const ir::Expr* count);

/// Whether each of many threads may run the block in place of one.
bool isRepeatable(const ir::Block& block);

}  // namespace toyc::lower

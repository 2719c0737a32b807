#pragma once

#include "gpu_lower/model/assumptions.h"

namespace toyc::lower {

/// If `expr` is a remainder that is made positive, given a positive divisor: the Remainder inside it. Else
/// null.
const ir::Expr* findWrappedRemainder(ir::Builder& build, AffineAnalysis& analysis, const ir::Expr* expr);

/// Spells each remainder that is made positive, such as `mod(i - 1, n)` or `((i - 1) % n + n) % n`, as
/// `(i - 1 + n) % n`, which the analyses understand. It assumes that no position is more than a period below
/// zero. Returns how many it changed; `analysis` is then out of date.
size_t straightenWraps(ir::Builder build, const ir::Block& block, AffineAnalysis& analysis,
                       Assumptions& assumptions);

}  // namespace toyc::lower

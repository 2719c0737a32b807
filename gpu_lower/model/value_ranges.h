#pragma once

#include <llvm/IR/ConstantRange.h>

#include "gpu_lower/model/affine.h"

namespace toyc::lower {

/// What the types and the constants in an integer allow it to be, whatever the launch: as an int(64).
llvm::ConstantRange valuesOf(const AffineAnalysis& analysis, const ir::Expr* expr);

/// Whether those are all values of an int(32).
bool isAlwaysNarrow(const AffineAnalysis& analysis, const ir::Expr* expr);

}  // namespace toyc::lower

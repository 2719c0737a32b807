#pragma once

#include "gpu_lower/model/affine.h"

/// The reasoning about ranges behind `AffineAnalysis::bounds` and `AffineAnalysis::alwaysHolds`.
namespace toyc::lower {

std::optional<Bounds> findBounds(AffineAnalysis& analysis, ir::Builder& build, const Affine& value);
std::optional<Bounds> findBounds(AffineAnalysis& analysis, ir::Builder& build, const ir::Expr* expr);
/// A choice between two affine values by a comparison of such, as at the border of a grid: `choice` itself,
/// or with `shift`, the sum or difference of it and an invariant. Comparisons of these are proved exactly.
struct AffineChoice {
  const ir::Expr* choice = nullptr;
  const ir::Expr* shift = nullptr;
};
std::optional<AffineChoice> findAffineChoice(AffineAnalysis& analysis, const ir::Expr* expr);

const ir::Expr* proveAlways(AffineAnalysis& analysis, ir::Builder& build, const ir::Expr* condition,
                            const Guards& guards);

}  // namespace toyc::lower

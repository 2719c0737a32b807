#pragma once

#include "gpu_lower/capture/launch_values.h"
#include "gpu_lower/model/effects.h"

namespace toyc::lower {

/// Makes a constant ahead of the loop of each value that it only reads, and of each array that it finds in
/// the same place in every iteration: they travel with it, and the analysis of positions can look through
/// them.
void copyOuterValues(ir::Stmt& parallel, EffectAnalysis& effects, LaunchValues& launch);

/// Makes the elements of the slices that each iteration declares those of their arrays. Returns the test that
/// this needs, or null if nothing is left of the loop.
const ir::Expr* useOwnersOfSlices(ir::Stmt& parallel, EffectAnalysis& effects, Emitter& before);

}  // namespace toyc::lower

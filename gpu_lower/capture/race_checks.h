#pragma once

#include "gpu_lower/model/effects.h"
#include "ir/builder.h"

namespace toyc::lower {

/// In a loop's body: the number of the iteration, from 0, in row-major order.
const ir::Expr* iterationNumber(ir::Builder& build, const ir::Stmt& parallel);

/// Makes the body of a kernel's loop tell the emulated device of each place that it uses and that other
/// iterations can reach, and fail if one of them races with it. Does not look into calls.
void addRaceChecks(ir::Program& program, const Sources& sources, EffectAnalysis& effects, ir::Stmt& parallel);

}  // namespace toyc::lower

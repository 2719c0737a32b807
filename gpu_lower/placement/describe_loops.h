#pragma once

#include "gpu_lower/placement/eligibility.h"
#include "gpu_lower/placement/verdict.h"

namespace toyc::lower {

/// Describes each loop in the user's source. `placements` are in source order.
std::vector<LoopVerdict> describeLoops(const Sources& sources, llvm::ArrayRef<Placement> placements,
                                       const DispatchTargets& targets, EffectAnalysis& effects);

}  // namespace toyc::lower

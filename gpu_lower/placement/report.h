#pragma once

#include <map>
#include <string>
#include <vector>

#include "gpu_lower/placement/eligibility.h"
#include "gpu_lower/placement/verdict.h"

namespace toyc::lower {

/// Describes each loop in the user's source. `placements` are in source order.
std::vector<LoopVerdict> describeLoops(const Sources& sources, llvm::ArrayRef<Placement> placements,
                                       const DispatchTargets& targets, EffectAnalysis& effects);

/// The remarks that passes have made, by the span of their loop.
using Remarks = std::map<Span, std::vector<std::string>>;

/// Adds the remarks that are not there yet. A later pass may remove the loop that holds them.
void collectRemarks(const ir::Program& program, Remarks& remarks);

/// The text of `--report-gpu=short`.
std::string renderShortReport(const Sources& sources, const std::vector<LoopVerdict>& verdicts);
/// The text of `--report-gpu`.
std::string renderReport(const Sources& sources, const std::vector<LoopVerdict>& verdicts,
                         const Remarks& remarks);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/model/effects.h"

namespace toyc::lower {

/// Whether the program counts, prints or times its launches and copies, of which the CPU would make none.
bool watchesDevices(const ir::Program& program);

/// Whether the CPU's code for a loop that offloads does all that its kernel would. It does not if the loop's
/// threads work together, or if the program could tell the two apart: by asking, or by the order of its
/// output.
bool canCpuStandIn(const ir::Program& program, ir::Stmt& parallel, EffectAnalysis& effects);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/pass_runner.h"

namespace toyc::lower {

/// The optimizations between loops. They work on regions (see region.h), and never move or remove work across
/// a clock read or output, nor change which failure a program reports.
void runFusionPasses(PassRunner& passes);

/// Puts time tiles ahead of each loop of sweeps whose totals the host tests or prints (see step_control.h).
void runStepsAhead(PassRunner& passes);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/transform/regions/region.h"
#include "gpu_lower/transform/time_tiles/borders.h"
#include "gpu_lower/transform/time_tiles/step_control.h"

namespace toyc::lower {

/// Runs several iterations of a For in each launch, on overlapped tiles, if its body is a stencil (see
/// `findStencil`). Every cell gets the same operations in the same order. With `control`, it runs
/// just the iterations that that accepts. Returns how many of the For's iterations the region then runs, or
/// null if it is unchanged.
const ir::Expr* tileTimeSteps(Region& region, const Borders& borders = {},
                              const StepControl* control = nullptr);

}  // namespace toyc::lower

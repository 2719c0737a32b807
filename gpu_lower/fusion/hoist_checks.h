#pragma once

#include "gpu_lower/fusion/region.h"

namespace toyc::lower {

/// Replaces the region's checks and assertions by assumptions, where one test before it can tell that they
/// all pass. If that test fails, the original code runs and reports whichever failure comes first.
void hoistChecks(Region& region);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/capture/draft.h"
#include "gpu_lower/emit/gpu/version.h"

namespace toyc::lower {

/// Completes the version with a kernel that sorts the iterations roughly by their `SortKeys`, and then gives
/// each thread one of them, in that order.
void mapToSorted(Draft& draft, Version& version);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Makes the body that of the iterations away from the borders: it takes for granted the likely outcome of
/// each comparison of one index with a constant of the launch, and that no such index needs to be clamped or
/// wrapped around, and that a real which becomes a position is small. It has checks, which fail for the other
/// iterations. Returns how many choices it made.
size_t assumeInterior(Draft& draft);

}  // namespace toyc::lower

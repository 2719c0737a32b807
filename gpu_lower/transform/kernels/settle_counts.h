#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// An inner loop over a window, such as `i * stride..#width`, has ends that move with the iteration and a
/// length that does not. This writes each such length in terms of the launch alone.
void settleCounts(Draft& draft);

}  // namespace toyc::lower

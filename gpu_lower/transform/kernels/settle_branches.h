#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Has the host take the branches that only compute numbers from launch values, as finding the first index of
/// a strided range does, so that what follows them is affine.
void settleBranches(Draft& draft);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// A local array stays in registers only if every position is a constant. Where a `while` loop steps through
/// a short one, this writes the loop out for each position, and turns every other use into a choice among the
/// elements. Returns how many loops it wrote out.
size_t unrollOverArrays(Draft& draft);

}  // namespace toyc::lower

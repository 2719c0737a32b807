#pragma once

#include "gpu_lower/transform/regions/region.h"

namespace toyc::lower {

/// Where a loop reduces each row of an array, and the next ones go through the same rows again,
/// makes those part of its iterations, so that a row is still in the cache for them. The loops as they were
/// stay behind a test of the sizes, so this comes last. Returns how many loops it merged.
size_t fuseRows(Region& region);

}  // namespace toyc::lower

#pragma once

#include "gpu_lower/transform/regions/region.h"

namespace toyc::lower {

/// Reads a matrix once for a loop that reduces each of its rows and a neighbour that reduces each of its
/// columns. A block takes a stripe of rows, and keeps that stripe's share of each column's result in shared
/// memory; the second loop then only combines the stripes. It may use each row's result. Returns how many
/// pairs it fused.
size_t fuseColumns(Region& region);

}  // namespace toyc::lower

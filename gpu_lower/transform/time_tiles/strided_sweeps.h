#pragma once

#include "gpu_lower/transform/regions/region.h"

namespace toyc::lower {

/// Makes each loop that stores every second cell, and reads at the same stride, go over all the cells between
/// its first and last, and skip the others. Returns whether it changed any; only tiles gain from that.
bool fillStrides(Region& region);

/// Whether the block has a parallel loop that may have a stride.
bool mayHaveStrides(const ir::Block& block);

}  // namespace toyc::lower

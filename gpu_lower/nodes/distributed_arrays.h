#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Has the runtime allocate each array whose placement turns out to be distributed, if any can be, and drops
/// all placements.
void placeArrays(ir::Program& program, bool mayBeDistributed);

/// Makes the arrays and loops in the block ordinary ones.
void dropPlacements(ir::Block& block);

}  // namespace toyc::lower

#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Removes the block's variables that nothing reads, and whatever only computes them. An atomic operation
/// whose result is unused loses its variable.
void removeDeadCode(ir::Block& block);

}  // namespace toyc::lower

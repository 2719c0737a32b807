#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Makes constants of the locals that get one value, and replaces each use of a constant or a reference by
/// what is known about it, deciding branches and checks on the way. Returns whether it learned anything.
bool propagate(ir::Program& program, ir::Block& block);

}  // namespace toyc::lower

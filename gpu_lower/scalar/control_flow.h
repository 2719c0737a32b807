#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Turns early exits from a Scope into Ifs, and Ifs that only choose a value into Conditionals; removes
/// unreachable statements, unused labels, and Scopes and loops that do nothing. Returns whether it did any.
bool simplifyControlFlow(ir::Program& program, ir::Block& block);

}  // namespace toyc::lower

#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// The passes that work across the steps of a simulation take a For around parallel loops. These give that
/// form to others, and return how many loops they changed.

/// Where a `while` loop's launches neither use nor change what decides when it ends, runs that arithmetic
/// ahead to count the steps, and the launches in a For.
size_t countSteps(ir::Program& program);

/// Writes out a For of a few steps that picks what its launches do, such as a colour, inside another loop.
size_t unrollPhases(ir::Program& program);

}  // namespace toyc::lower

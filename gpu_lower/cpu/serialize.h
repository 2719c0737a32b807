#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Returns a Scope that does the work of a Parallel statement in order, on one thread, and has its label.
/// It takes over the statement's blocks and variables, and ignores its `GpuDemand`.
ir::Stmt* serializeLoop(ir::Program& program, const ir::Stmt& parallel);

/// Replaces every Parallel statement in `block`, at any depth, by its serial form.
void serializeLoops(ir::Program& program, ir::Block& block);

}  // namespace toyc::lower

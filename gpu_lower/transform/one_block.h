#pragma once

#include "gpu_lower/emitter.h"

/// What the passes that put several of the host's statements into a kernel of one iteration have in common.
namespace toyc::lower {

/// Whether both sides compute the same bits for it, and it does nothing but compute, branch and use arrays.
/// The parallel loops in it are not looked at.
bool runsAnywhere(const ir::Block& block);

/// Whether the statement is a launch that a block's threads can share out, with no help from the host.
bool suitsOneBlock(const ir::Stmt& stmt);

/// Whether neighbouring iterations of a parallel loop use `element` far apart.
bool goesDownColumn(const ir::Stmt& loop, const ir::Expr* element);

/// Appends such a launch as a nested loop. `firstValues` are Assigns that stand for its targets' values.
void appendNested(Emitter& build, ir::Stmt& loop, const ir::Block& firstValues = {});

/// A reduction that brings every bit of a number or a bool from such a kernel to a new variable.
ir::Reduction makeFetch(Emitter& build, const ir::Type* type);

}  // namespace toyc::lower

#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// The descriptors of the two arrays whose elements a loop exchanges, and does nothing else to; or nulls.
std::pair<const ir::Expr*, const ir::Expr*> swappedBy(const ir::Stmt& stmt);

/// Inside a serial loop, makes `A <=> B` on whole arrays exchange the buffers that the two names stand for.
/// When the loop ends, the elements are moved back to each array's own buffer, if they are not there. The
/// loop must reach those elements by no other name, and keep no slice or reference across a swap. Where the
/// swaps stand directly in a `for` of simple loops, its iterations are also written out until the names come
/// round, so that the passes between loops see no swap. Returns how many loops it changed.
size_t renameSwaps(ir::Program& program);

}  // namespace toyc::lower

#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// An atomic instruction on a copy of a page would not be atomic. Has the runtime do each of the host's
/// atomic operations whose place turns out to be on another node or in a distributed array.
void guardAtomics(ir::Program& program);

}  // namespace toyc::lower

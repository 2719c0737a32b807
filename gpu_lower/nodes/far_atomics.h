#pragma once

#include "gpu_lower/model/effects.h"
#include "ir/ir.h"

namespace toyc::lower {

/// An atomic instruction on a copy of a page would not be atomic. Has the runtime do each of the host's
/// atomic operations whose place turns out to be on another node or in a distributed array.
void guardAtomics(ir::Program& program);

/// Marks the atomic operations of a cut loop's copy as ones that may reach other nodes late, in batches, if
/// no task could tell. Returns whether it has.
bool deferAtomics(ir::Program& program, ir::Stmt& parallel, EffectAnalysis& effects);

}  // namespace toyc::lower

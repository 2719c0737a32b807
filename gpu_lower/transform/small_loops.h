#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Short loops that wait for each other, around a reduction or a single statement, cost a launch each and
/// little else. Where a serial loop repeats such a run, this makes it one kernel, whose one block runs them
/// in turn with barriers between them, for whenever all are short. Returns how many runs it merged.
size_t mergeSmallLoops(ir::Program& program);

}  // namespace toyc::lower

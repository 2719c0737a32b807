#pragma once

#include "gpu_lower/pass_runner.h"

namespace toyc::lower {

/// Whether the program can run code on another node than the first. Its addresses must then mean the same on
/// all.
bool spansNodes(const ir::Program& program);

/// Whether it can do that, or distribute an array.
bool mayHaveFarMemory(const ir::Program& program);

/// Gives distributed arrays their memory, and cuts the loops that may use them. It needs the IR's placements,
/// which the scalar passes would drop.
void runDistributionPasses(PassRunner& passes);

/// Lets `on` statements, atomics and files work from any node. Every loop and task must have been lowered.
void runNodePasses(PassRunner& passes);

}  // namespace toyc::lower

#pragma once

#include <vector>

#include "gpu_lower/pass_runner.h"
#include "ir/walk.h"

namespace toyc::lower {

/// Whether the program can ask `GpuDiagnostics` how many copies were made.
bool countsCopies(const ir::Program& program);

/// Simplifies every function, and gives the values of literal constant globals to their uses.
void runScalarPasses(PassRunner& passes);

/// The functions that hold a loop which offloads, or call one that does.
std::vector<ir::Function*> findLaunchingFunctions(const ir::Program& program);

/// The kernels, and all that they call.
ir::FunctionSearch searchFromKernels(const ir::Program& program);

}  // namespace toyc::lower

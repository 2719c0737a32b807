#pragma once

#include "gpu_lower/pass_runner.h"

namespace toyc::lower {

/// Turns each parallel loop that offloads into `if on a GPU and not empty { launch } else { the loop }`, and
/// adds its kernels, and the device's copies of the functions that they call, to the program.
void runKernelPasses(PassRunner& runner, bool mayHaveFarMemory);

}  // namespace toyc::lower

#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Makes the CPU's version of each `@assertOnGpu` loop fail, saying why it is there, unless the loop is
/// empty. Runs once the kernels are outlined, so that the test does not stand between loops that could fuse.
void failAssertedLoopsOnCpu(ir::Program& program);

}  // namespace toyc::lower

#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Gives a serial loop whose steps are short launches and the host's work between them a second version, in
/// which one block of threads stays on the GPU and runs step after step. Returns how many loops got one.
size_t keepStepsResident(ir::Program& program);

}  // namespace toyc::lower

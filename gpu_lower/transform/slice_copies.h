#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Makes a repeated copy between slices with gaps a kernel, wherever both are on the current GPU and apart.
/// The runtime would make many copies of it, two for each plane. Returns how many.
size_t launchSliceCopies(ir::Program& program);

}  // namespace toyc::lower

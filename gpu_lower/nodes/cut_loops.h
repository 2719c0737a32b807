#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Gives each outermost parallel loop that may meet a distribution a second version, for the runtime to run a
/// part at a time, each on the locale that owns its indices (see `abi::toy_run_cut_loop`). That version
/// reaches the arrays that it indexes through views, so each part can be given its own pieces, and copies of
/// its halo.
void cutLoops(ir::Program& program);

}  // namespace toyc::lower

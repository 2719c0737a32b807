#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// Whether the statement itself, apart from its blocks and its callee's body, is one that only the CPU can
/// run. A kernel may still hold one that no thread can reach, or that `--allow-host-calls` let through.
bool isCpuOnly(const ir::Stmt& stmt);

}  // namespace toyc::lower

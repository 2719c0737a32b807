#pragma once

#include "gpu_lower/emitter.h"

namespace toyc::lower {

/// What a part of a scan does, as `abi::kScans` says. `totals` is a tuple of a value and a bool: whether that
/// is a carry from the parts before.
ir::Block sumOrScan(Emitter& part, ir::Stmt& scan, const ir::Expr* totals);

}  // namespace toyc::lower

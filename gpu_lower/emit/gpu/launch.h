#pragma once

#include <vector>

#include "gpu_lower/emit/gpu/version.h"

namespace toyc::lower {

/// Outlines the versions, and emits the host's code that launches the first whose conditions hold; the last
/// has none. If `result` is not null, the launch waits and leaves the kernel's result in that variable.
/// If `isLaunched` is not null, the runtime may decline for far memory, and that variable says whether it did
/// not.
void emitLaunch(Offload& offload, std::vector<Version>& versions, const ir::Expr* sizeClass,
                unsigned sourceLoops, const ir::Expr* result, const ir::Expr* isLaunched);

}  // namespace toyc::lower

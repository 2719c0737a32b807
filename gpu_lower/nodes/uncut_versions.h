#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "ir/ir.h"

namespace toyc::lower {

/// No pass can fuse, tile or rename across the test that comes with a cut loop. So each outermost serial loop
/// around parallel ones keeps a version that `cut` does not see, for when there is no far memory. A loop that
/// could itself bring about some has none.
void keepUncutVersions(ir::Program& program, llvm::function_ref<void()> cut);

}  // namespace toyc::lower

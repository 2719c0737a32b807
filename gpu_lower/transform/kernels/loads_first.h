#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// The assembler moves no load above a check, a store, a call or a division, so an iteration waits for memory
/// once after each. This moves loads of up to `bytes` in all to the start of each block. Returns how many
/// passed one.
size_t loadFirst(Draft& draft, int64_t bytes);

}  // namespace toyc::lower

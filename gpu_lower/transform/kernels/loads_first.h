#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// The assembler moves no load above a check, a store, a call or a division, so an iteration waits for memory
/// once after each. This moves loads of up to `bytes` in all to the start of each block. The launch must test
/// a load that passes a check, so one does only if every iteration runs this body. Returns how many passed
/// anything.
size_t loadFirst(Draft& draft, int64_t bytes, bool seesAllIterations);

}  // namespace toyc::lower

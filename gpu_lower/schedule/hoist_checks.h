#pragma once

#include "gpu_lower/schedule/draft.h"

namespace toyc::lower {

/// Removes each Check that a test at launch can show to pass in every iteration. Returns how many.
size_t hoistChecks(Draft& draft);

}  // namespace toyc::lower

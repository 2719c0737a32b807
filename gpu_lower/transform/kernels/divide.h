#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// Replaces signed division and remainder by a value that is the same throughout the launch with a
/// multiplication. The launch tests that the divisor of a position has 31 bits; for a hash the kernel tests
/// both operands, and divides those that are larger. Returns how many it replaced.
size_t divideByMultiplying(Draft& draft);

}  // namespace toyc::lower

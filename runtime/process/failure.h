#pragma once

#include <cstdint>
#include <string_view>

namespace toy {

/// Makes this thread the one that ends the program. Any other that tries later blocks for good. In a library,
/// all of these end the call instead (see recovery.h).
void claimFailure();
bool hasClaimedFailure();
void dropFailureClaim();

/// As `fail`, without waiting for kernels.
[[noreturn]] void reportFailure(int32_t site, std::string_view message);

/// For a fault of the machine or its settings. Safe under any of the runtime's locks.
[[noreturn]] void abortProgram(std::string_view message, int status = 1);
/// The same, for what happens at `place`, a `FILE:LINE` or empty.
[[noreturn]] void abortProgramAt(std::string_view place, std::string_view message, int status = 1);
/// `abortProgram`, with the text of `errno` after `what`.
[[noreturn]] void abortWithSystemError(std::string_view what);

}  // namespace toy

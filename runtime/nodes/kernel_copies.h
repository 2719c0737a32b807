#pragma once

#include "runtime/abi.h"

namespace toy {

/// A kernel cannot wait for a far page. If the launch names any far memory, this runs it on copies of that,
/// waits, stores the bytes that it changed, and returns true.
bool launchOnCopiesOfFarMemory(const abi::Launch& launch);

}  // namespace toy

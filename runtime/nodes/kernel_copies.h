#pragma once

#include "runtime/abi.h"

namespace toy {

/// A kernel cannot wait for a far page. If the launch names any far memory, this runs it on copies of that,
/// waits, and stores the bytes that it changed. It fails where copies cannot serve; `toy_try_launch`
/// declines.
void launchNearFarMemory(const abi::Launch& launch);

}  // namespace toy

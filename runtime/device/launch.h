#pragma once

#include "runtime/abi.h"

namespace toy {

/// As `toy_launch`, for a kernel that is known to use no far memory.
void launchOnOwnMemory(const abi::Launch& launch);

}  // namespace toy

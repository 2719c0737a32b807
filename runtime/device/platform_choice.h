#pragma once

#include "runtime/device/device.h"

namespace toy {

/// The platform that TOY_DEVICE selects, started at first use.
Platform& chosenPlatform();

}  // namespace toy

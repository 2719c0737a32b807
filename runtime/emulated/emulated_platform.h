#pragma once

#include <memory>

#include "runtime/device/device.h"

namespace toy {

/// TOY_EMULATED_GPUS devices of TOY_EMULATED_MEMORY bytes each, which run kernels on the CPU. Their memory is
/// separate and poisoned, and their work is done as late as allowed, so that a missing copy or wait shows.
std::unique_ptr<Platform> startEmulation();

}  // namespace toy

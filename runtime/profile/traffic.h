#pragma once

#include <cstdint>

#include "runtime/abi.h"

namespace toy {

/// The bytes that a launch moves if it reads once all that it may read, and writes once all that it may
/// write. 0 if that is not known, as when it follows objects. The caller holds the heap's lock.
double estimateTraffic(const abi::Launch& launch);

/// Of a GPU's memory, in bytes a second; 0 for the emulated device.
double peakBandwidth(int32_t locale);

}  // namespace toy

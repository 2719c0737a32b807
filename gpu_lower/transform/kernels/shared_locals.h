#pragma once

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// A local array that cannot stay in registers lies in the thread's frame, whose stores go through to the
/// device's memory. This moves such arrays to shared memory, for blocks of `threads`, while they fit `bytes`
/// for each thread. Returns how many it moved.
size_t moveLocalArraysToShared(Draft& draft, int threads, int64_t bytes);

/// Whether a loop inside an inner loop stores to a local array, at a position that varies.
bool updatesLocalArraysOften(const Draft& draft);

/// A pass that writes a kernel's blocks itself may give a SharedArray in the body a count that is computed
/// from the host's constants.
void placeLaunchSizedSharedArrays(Draft& draft);

}  // namespace toyc::lower

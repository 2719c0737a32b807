#pragma once

namespace toyc::driver {

/// From now on this thread takes its small blocks from one region, until that is used up, and keeps those
/// that it deletes to use them again. Resolution makes and drops hundreds of thousands, far more at a time
/// than the C library caches. Call it once, in a thread that lasts as long as the process.
void cacheSmallAllocations();

}  // namespace toyc::driver

#pragma once

namespace toyc::driver {

/// From now on small blocks come from one region, until that is used up, and each thread keeps those that it
/// deletes to use them again. Resolution and LLVM make and drop hundreds of thousands, far more at a time
/// than the C library caches. They are never given back, which suits a process with few threads. Call this
/// before starting any.
void cacheSmallAllocations();

}  // namespace toyc::driver

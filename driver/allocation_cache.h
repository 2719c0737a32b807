#pragma once

namespace toyc::driver {

/// From now on small blocks come from slabs that each belong to a thread, until their region is used up.
/// Resolution and LLVM make and drop millions, far more at a time than the C library caches. Slabs are never
/// given back, which suits a process with few threads. Call this before starting any.
void cacheSmallAllocations();

}  // namespace toyc::driver

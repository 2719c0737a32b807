#pragma once

namespace toyc::driver {

/// From now on each thread keeps the small blocks that it deletes, to use them again. Resolution and LLVM
/// make and drop hundreds of thousands, far more at a time than the C library caches. The blocks are never
/// given back, which suits a process with few threads. Call this before starting any.
void cacheSmallAllocations();

}  // namespace toyc::driver

#pragma once

namespace toyc::driver {

/// From now on this thread keeps the small blocks that it deletes, to use them again. Resolution makes and
/// drops hundreds of thousands, far more at a time than the C library caches. The blocks are never given
/// back, so this is for a thread that lasts as long as the process.
void cacheSmallAllocations();

}  // namespace toyc::driver

#pragma once

#include "runtime/memory/region.h"

/// With TOY_CHECK_HEAP=1, a record of what is live in the shared heap, where no sanitizer can see.
namespace toy {

/// Set before the program starts.
extern constinit bool isAuditing;

void startAudit();

void auditAllocation(Address address, size_t bytes);
/// Ends the program unless the allocation is live, and overwrites its start so that a later use shows.
void auditRelease(const Region& region, Address address);
/// Ends the program if anything is still live.
void reportLeaks();

}  // namespace toy

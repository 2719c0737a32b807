#pragma once

#include "runtime/memory/region.h"

namespace toy {

/// Makes `address` accessible, with as much around it as the host seems about to use. False if it is not in
/// the shared heap, so that the fault is a real one. Some systems report a write as a read.
bool resolveFault(const void* address, bool writes);

/// Lets the kernels that write `region`, and this task's own, finish before the heap's lock is taken, so that
/// other tasks are not held up meanwhile.
void awaitWriters(const Region& region);

/// A debugger stops at every fault and reads memory behind the runtime's back. Under one, regions start out
/// on the host, and `showToDebugger` brings everything back after each launch.
void showToDebugger();

}  // namespace toy

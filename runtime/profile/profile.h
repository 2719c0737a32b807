#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/device/device.h"
#include "runtime/device/events.h"

/// TOY_PROFILE=1 ends a run with a table by source line; TOY_PROFILE=FILE.json writes a timeline instead.
namespace toy {

class Stream;

inline constinit std::atomic<bool> profileIsOn = false;
/// The functions named `profile...` may be called only if this holds.
inline bool isProfiling() { return profileIsOn.load(std::memory_order_relaxed); }

/// On the first node, which speaks for all. Reads TOY_PROFILE, before any task starts.
void startProfile();
void reportProfile();

void profileAllocation(Span span, int32_t site);
/// Where the array at `address` was allocated.
int32_t profiledSite(Address address);
/// The caller holds the heap's lock.
KernelTimer profileLaunch(const abi::Launch& launch, const Stream& stream);
/// These end now.
void profileCopy(Direction direction, size_t bytes, const Cause& cause, double start);
void profileWait(double start);
/// Work of a GPU's driver that is done once, and that would otherwise pass for the program's own.
void profileSetUp(const char* what, double start);
/// A fault that fetched pages of another node or of a distributed array.
void profileFarAccess(Address address, size_t bytes, double start);
/// An atomic operation on such memory.
void profileFarAtomic(int32_t node, double start);
/// The loop at `site` is about to run on the CPU in place of a kernel.
void profileDeclinedLaunch(int32_t site, const char* reason, double start);
/// What a part of the loop at `site` has received from another node.
void profileShipment(int32_t site, size_t bytes, double start);
/// This node's part of a distributed loop.
void profilePart(int32_t site, double start);

}  // namespace toy

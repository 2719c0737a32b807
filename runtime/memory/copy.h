#pragma once

#include "runtime/device/device.h"
#include "runtime/device/events.h"
#include "runtime/memory/coherence.h"
#include "runtime/memory/span.h"

namespace toy {

/// Copies between places that do not overlap, in the shared heap or outside it. The bytes go straight from
/// wherever they are current to the target's home, and the source's owners stay as they are.
void copyBytes(Address target, Address source, size_t bytes, const Cause& cause);

/// Copies rows between two spans in the heap, on the GPU that is the target's home.
void copyRowsOnDevice(Span target, Span source, const Rows& rows, const Cause& cause);

/// Copies between a span in the heap and memory of `Device::allocate`, and waits. The span is read or
/// overwritten.
void copyWithDeviceMemory(Gpu& gpu, Span span, void* memory, Intent intent);

/// Where a copy to `address` leaves its data.
int32_t destinationOf(Address address);

}  // namespace toy

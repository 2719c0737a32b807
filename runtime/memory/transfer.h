#pragma once

#include "runtime/device/events.h"
#include "runtime/device/stream.h"
#include "runtime/memory/region.h"

/// Moves bytes between host memory and a device's copy of the heap, and pins heap pages once that pays. The
/// caller holds the heap's lock and orders the stream.
namespace toy {

CopyEvent beginDownload(Stream& stream, size_t bytes, const Cause& cause);

/// `source` is readable, and may change once this returns. `target` is a host address.
void upload(Stream& stream, Address target, Span source, const Cause& cause);

/// `target` is writable. `source` is a host address. Waits.
void download(Stream& stream, Span target, Address source, const Cause& cause);

/// Brings back pages that the host cannot access, and keeps them so for every other thread.
void downloadProtected(Stream& stream, Region& region, Span pages, const Cause& cause);

/// To be called before copying `span`, while the host may still write it.
void considerPinning(Stream& stream, Region& region, Span span);
/// Whether the GPU's kernels can now use the host's own copy of the region, all of which the host owns.
bool openToKernels(Gpu& gpu, Region& region);
void unpin(Region& region);

}  // namespace toy

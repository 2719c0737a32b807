#include "runtime/memory/transfer.h"

#include <sys/mman.h>

#include "runtime/device/gpu.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/host_limit.h"
#include "runtime/profile/profile.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

/// Pinned memory cannot be swapped out, so at most this fraction of the machine's is pinned only for speed.
constexpr size_t kPinnedFraction = 2;

/// Guarded by the heap's mutex.
size_t pinnedBytes = 0;

/// No copy may cross the edge of a pinned span.
template <typename Visit>
void forEachPiece(Span span, Visit visit) {
  const Region* region = heap().find(span.begin);
  while (!span.isEmpty()) {
    const SpanSet::Piece piece =
        region != nullptr ? region->pinned.firstPiece(span) : SpanSet::Piece{span, false};
    visit(piece);
    span.begin = piece.span.end;
  }
}

/// The part of `onHost` that has memory on the GPU, where it corresponds to the bytes from `mirrored` on.
Span counterpart(const Gpu& gpu, Span onHost, Address mirrored) {
  const Span part = gpu.mirroredPart({mirrored, mirrored + onHost.size()});
  return {onHost.begin + (part.begin - mirrored), onHost.begin + (part.end - mirrored)};
}

/// True if no other thread can touch the region before this one returns. C's threads are not counted.
bool isUnwatched(const Region& region) { return isOnlyThread() && region.exposedCount == 0; }

void restoreProtection(const Region& region, Span pages) {
  region.owners.forEachRun(pages, [](auto run) { protect(run.span, protectionFor(run.owners)); });
}

bool pin(Gpu& gpu, Region& region, Span segments) {
  const OwnerMap::Run first = region.owners.firstRun(segments);
  const bool isWritable = first.span == segments && first.owners == kHost;
  if (!isWritable && !isUnwatched(region)) return false;
  if (!isWritable) protect(segments, PROT_READ | PROT_WRITE);
  const bool isPinned = gpu.device().pin(segments);
  if (!isWritable) restoreProtection(region, segments);
  if (!isPinned) return false;
  pinnedBytes += segments.size();
  region.pinningLocale = gpu.locale();
  return true;
}

}  // namespace

CopyEvent beginDownload(Stream& stream, size_t bytes, const Cause& cause) {
  // A download waits for the kernels before it. The profile shows the two apart.
  if (isProfiling()) stream.wait();
  return {stream.gpu().locale(), Direction::ToHost, bytes, cause};
}

void upload(Stream& stream, Address target, Span source, const Cause& cause) {
  const CopyEvent event(stream.gpu().locale(), Direction::ToDevice, source.size(), cause);
  forEachPiece(counterpart(stream.gpu(), source, target), [&](SpanSet::Piece piece) {
    stream.queue().upload(stream.gpu().mirrorOf(target + (piece.span.begin - source.begin)),
                          pointerTo(piece.span.begin), piece.span.size());
  });
}

void download(Stream& stream, Span target, Address source, const Cause& cause) {
  const CopyEvent event = beginDownload(stream, target.size(), cause);
  forEachPiece(counterpart(stream.gpu(), target, source), [&](SpanSet::Piece piece) {
    stream.queue().download(pointerTo(piece.span.begin),
                            stream.gpu().mirrorOf(source + (piece.span.begin - target.begin)),
                            piece.span.size());
  });
}

void downloadProtected(Stream& stream, Region& region, Span pages, const Cause& cause) {
  considerPinning(stream, region, pages);
  if (isUnwatched(region)) {
    protect(pages, PROT_READ | PROT_WRITE);
    return download(stream, pages, pages.begin, cause);
  }
  const CopyEvent event = beginDownload(stream, pages.size(), cause);
  forEachPiece(pages, [&](SpanSet::Piece piece) {
    const Span span = stream.gpu().mirroredPart(piece.span);
    if (span.isEmpty()) return;
    const std::byte* source = stream.gpu().mirrorOf(span.begin);
    if (piece.isMember) return stream.queue().downloadPinned(pointerTo(span.begin), source, span.size());
    replacePages(piece.span, [&](std::byte* fresh) {
      stream.queue().download(fresh + (span.begin - piece.span.begin), source, span.size());
    });
    heap().noteReplaced(region, piece.span);
  });
}

void considerPinning(Stream& stream, Region& region, Span span) {
  if (span.size() <= CommandQueue::kStagedBytes) return;
  // Pinning a byte costs about a third of copying it unpinned.
  Span segments = span.expanded(kSegmentBytes);
  // Pinning makes pages resident.
  if (region.slotBytes == 0 && !region.hasHugePages)
    segments = segments.within(region.used().expanded(kPageBytes));
  region.bytesCopiedUnpinned += span.size();
  if (region.bytesCopiedUnpinned * 3 < segments.size()) return;
  const auto pinIfAffordable = [&](Span part) {
    return pinnedBytes + part.size() <= hostMemoryLimit() / kPinnedFraction &&
           pin(stream.gpu(), region, part);
  };
  if (region.pinned.cover(segments, pinIfAffordable)) region.bytesCopiedUnpinned = 0;
}

bool openToKernels(Gpu& gpu, Region& region) {
  if (gpu.device().reachesHostMemory(/*isPinned=*/false)) return true;
  return gpu.device().reachesHostMemory(/*isPinned=*/true) &&
         region.pinned.cover(region.used().expanded(kPageBytes),
                             [&](Span part) { return pin(gpu, region, part); });
}

void unpin(Region& region) {
  for (const Span span : region.pinned.takeAll()) {
    gpuAt(region.pinningLocale).device().unpin(span);
    pinnedBytes -= span.size();
  }
}

}  // namespace toy

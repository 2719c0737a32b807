#include "runtime/memory/copy.h"

#include <cstring>
#include <vector>

#include "runtime/device/gpu.h"
#include "runtime/device/kernel_log.h"
#include "runtime/device/platform_choice.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/coherence.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/host_access.h"
#include "runtime/memory/loans.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/transfer.h"
#include "runtime/nodes/address_space.h"
#include "runtime/process/debugger.h"
#include "runtime/process/failure.h"

namespace toy {
namespace {

void copyOnHost(Address target, Span source) {
  constexpr int64_t kBytesWorthAThread = int64_t{1} << 20;
  struct Ends {
    std::byte* target;
    const std::byte* source;
  } ends{pointerTo(target), pointerTo(source.begin)};
  const auto bytes = static_cast<int64_t>(source.size());
  const auto copyChunk = [](void* context, int64_t begin, int64_t end, int32_t) {
    const auto [to, from] = *static_cast<Ends*>(context);
    std::memcpy(to + begin, from + begin, end - begin);
  };
  abi::toy_parallel_for(bytes, abi::toy_chunk_count(bytes, kBytesWorthAThread), copyChunk, &ends);
}

template <typename Visit>
void forEachSourceRun(const Region* region, Span source, Visit visit) {
  if (region == nullptr) return visit(OwnerMap::Run{source, kHost});
  region->owners.forEachRun(source, visit);
}

void acquireOrAbort(Stream& stream, Span span, Intent intent, const Cause& cause) {
  if (!acquireForDevice(stream, *heap().find(span.begin), span, intent, cause))
    abortProgram(
        describeShortage(stream.gpu().locale(), "a copy between arrays", std::to_string(span.size())));
}

void endCopy(Stream& stream) {
  stream.endOperation();
  settleLoans(stream, stream.nextTicket());
}

void copyToHost(Address target, Span source, const Cause& cause) {
  Region* to = heap().find(target);
  Region* from = heap().find(source.begin);
  if (from != nullptr) awaitWriters(*from);
  std::vector<Span> onHost;
  {
    const std::lock_guard lock(heap().mutex());
    if (to != nullptr) acquireForHost(*to, {target, target + source.size()}, Intent::Overwrite, cause);
    forEachSourceRun(from, source, [&](OwnerMap::Run run) {
      if ((run.owners & kHost) != 0) return onHost.push_back(run.span);
      if (run.owners == kNobody) return;
      Stream& stream = anyGpuOf(run.owners).stream();
      const Address start = target + (run.span.begin - source.begin);
      const Span part{start, start + run.span.size()};
      followConflicts(stream, *from, false);
      if (to != nullptr) considerPinning(stream, *to, part);
      download(stream, part, run.span.begin, cause);
    });
  }
  reportKernelFailure();
  for (const Span span : onHost) copyOnHost(target + (span.begin - source.begin), span);
}

/// The streams of two GPUs cannot wait for each other, so the host waits for both.
void copyFromPeer(Stream& stream, Address target, const Region& from, OwnerMap::Run run, const Cause& cause) {
  Gpu& peer = anyGpuOf(run.owners);
  followConflicts(peer.stream(), from, false);
  peer.stream().queue().finish();
  const CopyEvent event(stream.gpu().locale(), Direction::WithinDevice, run.span.size(), cause);
  stream.queue().copy(stream.gpu().mirrorOf(target), peer.mirrorOf(run.span.begin),
                      {.bytes = run.span.size()}, Direction::WithinDevice);
  stream.queue().finish();
}

void copyToDevice(Gpu& gpu, Address target, Span source, const Cause& cause) {
  Stream& stream = beginUsing(gpu);
  Region* from = heap().find(source.begin);
  if (source.size() > CommandQueue::kStagedBytes && destinationOf(source.begin) != gpu.locale())
    awaitWriters(*heap().find(target));
  const Owners device = only(gpu.locale());
  const std::lock_guard lock(heap().mutex());
  const auto isOnlyOnPeers = [&](OwnerMap::Run run) {
    return run.owners != kNobody && (run.owners & (kHost | device)) == 0;
  };
  forEachSourceRun(from, source, [&](OwnerMap::Run run) {
    if (!isOnlyOnPeers(run)) return;
    if (from->family.contents == Contents::Foreign ||
        !anyGpuOf(run.owners).device().openTo(gpu.device(), run.span))
      acquireForHost(*from, run.span, Intent::Read, cause);
  });
  acquireOrAbort(stream, {target, target + source.size()}, Intent::Overwrite, cause);
  forEachSourceRun(from, source, [&](OwnerMap::Run run) {
    const Address start = target + (run.span.begin - source.begin);
    if ((run.owners & device) != 0) {
      orderAccess(stream, *from, false);
      const CopyEvent event(gpu.locale(), Direction::WithinDevice, run.span.size(), cause);
      stream.queue().copy(gpu.mirrorOf(start), gpu.mirrorOf(run.span.begin), {.bytes = run.span.size()},
                          Direction::WithinDevice);
    } else if (isOnlyOnPeers(run)) {
      copyFromPeer(stream, start, *from, run, cause);
    } else if (run.owners != kNobody) {
      if (from != nullptr) considerPinning(stream, *from, run.span);
      upload(stream, start, run.span, cause);
    }
  });
  endCopy(stream);
}

}  // namespace

void copyBytes(Address target, Address source, size_t bytes, const Cause& cause) {
  if (bytes == 0) return;
  const Span from{source, source + bytes};
  // Far memory faults, which nothing may do under the heap's lock.
  if (isFar(target) || isFar(source)) return copyOnHost(target, from);
  if (const int32_t locale = destinationOf(target); locale != abi::kHostLocale) {
    copyToDevice(gpuAt(locale), target, from, cause);
  } else if (destinationOf(source) == abi::kHostLocale && bytes <= CommandQueue::kStagedBytes) {
    std::memcpy(pointerTo(target), pointerTo(source), bytes);
  } else {
    copyToHost(target, from, cause);
  }
}

void copyRowsOnDevice(Span target, Span source, const Rows& rows, const Cause& cause) {
  Gpu& gpu = gpuAt(destinationOf(target.begin));
  Stream& stream = beginUsing(gpu);
  const std::lock_guard lock(heap().mutex());
  acquireOrAbort(stream, source, Intent::Read, cause);
  acquireOrAbort(stream, target, Intent::Write, cause);
  const CopyEvent event(gpu.locale(), Direction::WithinDevice, rows.bytes * rows.count, cause);
  stream.queue().copy(gpu.mirrorOf(target.begin), gpu.mirrorOf(source.begin), rows, Direction::WithinDevice);
  endCopy(stream);
}

void copyWithDeviceMemory(Gpu& gpu, Span span, void* memory, Intent intent) {
  Stream& stream = beginUsing(gpu);
  {
    const std::lock_guard lock(heap().mutex());
    acquireOrAbort(stream, span, intent, {Cause::Assignment, span.begin});
    void* mirror = gpu.mirrorOf(span.begin);
    const bool reads = intent == Intent::Read;
    stream.queue().copy(reads ? memory : mirror, reads ? mirror : memory, {.bytes = span.size()},
                        Direction::WithinDevice);
    endCopy(stream);
  }
  stream.wait();
}

int32_t destinationOf(Address address) {
  const Region* region = heap().find(address);
  // The host makes and uses objects wherever their home is.
  const bool holdsObjects =
      region != nullptr && region->pool != nullptr && !region->pool->key().family.holdsArrays();
  return region == nullptr || holdsObjects || region->hasOverflowed || isBeingDebugged()
             ? abi::kHostLocale
             : workingLocaleOf(region->home);
}

}  // namespace toy

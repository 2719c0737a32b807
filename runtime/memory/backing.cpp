#include "runtime/memory/backing.h"

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/memory/budget.h"
#include "runtime/memory/exposure.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/loans.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/transfer.h"
#include "runtime/process/failure.h"

namespace toy {
namespace {

/// The segments that an operation needs, by region.
using Needs = std::map<Region*, SpanSet>;

Needs needsOf(std::span<const Part> parts) {
  Needs needs;
  for (const Part& part : parts)
    needs[part.region].cover(part.span.expanded(kSegmentBytes), [](Span) { return true; });
  return needs;
}

template <typename Visit>
void forEachBackingGpu(Region& region, Visit visit) {
  for (int32_t locale = 1; locale < std::ssize(region.backing); ++locale) {
    if (!region.backing[locale].isEmpty()) visit(gpuAt(locale));
  }
}

void awaitUses(Gpu& gpu, const Region& region) {
  for (const Use& use : region.uses) {
    if (&use.stream->gpu() != &gpu) continue;
    settleLoans(*use.stream, use.lastAccess);
    use.stream->waitFor(use.lastAccess);
  }
}

void releaseBacking(Gpu& gpu, Region& region) {
  awaitUses(gpu, region);
  for (const Span span : region.backing[gpu.locale()].takeAll()) gpu.device().unmap(span);
}

/// True if the operation that this thread is preparing has acquired part of the region.
bool isBeingAcquired(const Region& region, const Stream& stream) {
  return std::any_of(region.uses.begin(), region.uses.end(), [&](const Use& use) {
    return use.stream == &stream && use.lastAccess == stream.nextTicket();
  });
}

/// A slot of a GPU's array is not used before its taker has had the heap's lock.
bool holdsNothing(const Region& region) {
  return region.livesOnGpu() && region.family.holdsArrays() && region.pool != nullptr &&
         region.takenSlots == 0;
}

void evict(Gpu& gpu, Region& region) {
  const Owners device = only(gpu.locale());
  if (holdsNothing(region)) heap().setOwners(region, region.span, firstOwners(region.family, region.home));
  region.owners.forEachRun(region.span, [&](OwnerMap::Run run) {
    if (const Span valuable = run.span.within(region.used().expanded(kPageBytes));
        run.owners == device && !valuable.isEmpty())
      acquireForHost(region, valuable, Intent::Read, {Cause::Eviction, valuable.begin});
  });
  region.owners.forEachRun(region.span,
                           [&](auto run) { heap().setOwners(region, run.span, run.owners & ~device); });
  releaseBacking(gpu, region);
}

/// A region that has more memory on the GPU than the operation needs of it.
struct Candidate {
  /// The lowest goes first.
  int value;
  Region* region;
  size_t surplusBytes;
};

std::vector<Candidate> findCandidates(Gpu& gpu, const Needs& needs, Evicting evicting) {
  std::vector<Candidate> candidates;
  for (Region* region : heap().regions()) {
    const auto need = needs.find(region);
    const bool isNeeded = need != needs.end();
    const SpanSet& backing = backingOf(*region, gpu.locale());
    const size_t surplus = backing.bytes() - (isNeeded ? backing.bytesAmong(need->second) : 0);
    const bool isValuable = staysOn(gpu, *region) && !holdsNothing(*region);
    if (surplus == 0 || (isValuable && evicting == Evicting::Copies) || region->isLeasedOut ||
        (region->family.contents == Contents::Foreign && region->home == gpu.locale()) ||
        region->family.contents == Contents::Literals || isBeingAcquired(*region, gpu.stream()))
      continue;
    candidates.push_back(
        {holdsNothing(*region) ? 0 : 1 + (isNeeded ? 1 : 0) + (isValuable ? 2 : 0), region, surplus});
  }
  std::ranges::sort(candidates, {},
                    [](const Candidate& each) { return std::pair(each.value, each.region->start); });
  return candidates;
}

size_t surplusOf(std::span<const Candidate> candidates) {
  size_t bytes = 0;
  for (const Candidate& candidate : candidates) bytes += candidate.surplusBytes;
  return bytes;
}

/// Calls `attempt` until it succeeds, giving back ever more valuable memory in between.
template <typename Attempt>
bool withRoom(Gpu& gpu, const Needs& needs, Evicting evicting, size_t missingBytes, Attempt attempt) {
  // Mapping some of what cannot all fit would only crowd out other data.
  if ((needs.size() <= 1 || missingBytes <= gpu.device().freeBytes()) && attempt()) return true;
  releaseSpareRegions();
  if (missingBytes > gpu.device().freeBytes()) gpu.device().releaseFrames();
  const std::vector<Candidate> candidates = findCandidates(gpu, needs, evicting);
  if (missingBytes > gpu.device().freeBytes() + gpu.spareRoom().bytes() + surplusOf(candidates)) return false;
  gpu.spareRoom().release();
  return attempt() || std::ranges::any_of(candidates, [&](const Candidate& candidate) {
           evict(gpu, *candidate.region);
           return attempt();
         });
}

}  // namespace

bool staysOn(const Gpu& gpu, const Region& region) {
  return region.home == gpu.locale() && region.family.holdsArrays() && !region.hasOverflowed;
}

size_t reclaimableBytes(Gpu& gpu) {
  return gpu.spareRoom().bytes() + surplusOf(findCandidates(gpu, {}, Evicting::Copies));
}

SpanSet& backingOf(Region& region, int32_t locale) {
  if (std::ssize(region.backing) <= locale) region.backing.resize(locale + 1);
  return region.backing[locale];
}

bool ensureBacking(Gpu& gpu, std::span<const Part> parts, Evicting evicting) {
  const auto isBacked = [&](const Part& part) {
    return backingOf(*part.region, gpu.locale()).covers(part.span);
  };
  if (std::ranges::all_of(parts, isBacked)) return true;
  const Needs needs = needsOf(parts);
  size_t missingBytes = 0;
  for (const auto& [region, segments] : needs)
    missingBytes += segments.bytes() - backingOf(*region, gpu.locale()).bytesAmong(segments);
  return withRoom(gpu, needs, evicting, missingBytes, [&] {
    return std::ranges::all_of(parts,
                               [&](const Part& part) { return tryBacking(gpu, *part.region, part.span); });
  });
}

bool ensureBacking(Gpu& gpu, Region& region, Span span) {
  const Part part{&region, span};
  return ensureBacking(gpu, {&part, 1}, Evicting::Copies);
}

bool tryBacking(Gpu& gpu, Region& region, Span span) {
  return backingOf(region, gpu.locale()).cover(span.expanded(kSegmentBytes), [&](Span part) {
    return gpu.device().map(part);
  });
}

size_t backingBytesFor(std::span<const Part> parts) {
  size_t bytes = 0;
  for (const auto& [region, segments] : needsOf(parts)) bytes += segments.bytes();
  return bytes;
}

void makeRoom(Gpu& gpu, size_t bytes) {
  withRoom(gpu, {}, Evicting::Copies, 0, [&] { return gpu.device().freeBytes() >= bytes; });
}

void* allocateOnDevice(Gpu& gpu, size_t bytes) {
  void* memory = nullptr;
  if (!withRoom(gpu, {}, Evicting::Anything, bytes,
                [&] { return (memory = gpu.device().allocate(bytes)) != nullptr; }))
    abortProgram(describeShortage(gpu.locale(), "a kernel's working storage", std::to_string(bytes)));
  return memory;
}

void releasePages(Region& region, std::span<const Span> pages) {
  forEachBackingGpu(region, [&](Gpu& gpu) {
    awaitUses(gpu, region);
    for (const Span span : pages) gpu.device().discard(span);
  });
  // A GPU would go on using the pinned pages, and the system would make huge pages whole again.
  unpin(region);
  chooseHugePages(region.span, false);
  for (const Span span : pages) discardPages(span);
}

void releaseRegion(Region& region) {
  forEachBackingGpu(region, [&](Gpu& gpu) { releaseBacking(gpu, region); });
  unpin(region);
  forgetExposures(region);
  uncommit(region, region.span, region.committedBytes);
  heap().destroyRegion(region);
}

void releaseSpareRegions() {
  const std::vector<Region*>& spares = heap().members({Contents::Spare});
  while (!spares.empty()) releaseRegion(*spares.back());
}

std::string describeShortage(int32_t locale, const std::string& what, const std::string& bytes) {
  const std::string place = locale == abi::kHostLocale ? "" : " on GPU " + std::to_string(locale - 1);
  return "out of memory" + place + ": " + what + " needs " + bytes + " bytes";
}

}  // namespace toy

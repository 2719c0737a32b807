#include "runtime/memory/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "runtime/memory/host_limit.h"
#include "runtime/nodes/address_space.h"
#include "runtime/process/recovery.h"

namespace toy {
namespace {

constexpr size_t kSmallestBytes = size_t{1} << 26;

/// With room for gaps, and for data that lives on GPUs alone.
size_t bytesForMachine() {
  constexpr size_t kLargestGpuBytes = size_t{1} << 37;
  // Kernels number the heap's words in 40 bits.
  constexpr size_t kLargestBytes = size_t{1} << 42;
  // A process may load many libraries.
  const size_t least = (isLibrary ? 2 : 4) * kLargestGpuBytes;
  return std::clamp(2 * std::bit_ceil(machineMemoryBytes()), least, kLargestBytes);
}

size_t chooseReservation() {
  const size_t wanted = bytesForMachine();
  if (canReserveAndSpare(wanted)) return wanted;
  // The rest of a library's process has needs that the runtime knows nothing of.
  const size_t share = isLibrary ? 4 : 1;
  size_t fits = kSmallestBytes;
  for (size_t step = wanted / 2; step >= kSegmentBytes; step /= 2)
    fits += canReserveAndSpare((fits + step) * share) ? step : 0;
  return fits;
}

}  // namespace

int protectionFor(Owners owners) {
  if (owners == kHost) return PROT_READ | PROT_WRITE;
  return (owners & kHost) != 0 ? PROT_READ : PROT_NONE;
}

Heap::Heap()
    : reservation_(nodeCount == 1 ? Mapping(chooseReservation(), PROT_NONE) : Mapping(ownHeapZone())),
      begin_(roundUp(reservation_.span().begin, kSegmentBytes)),
      end_(roundDown(reservation_.span().end, kSegmentBytes)),
      table_(span().size() / kSegmentBytes * sizeof(Region*), PROT_READ | PROT_WRITE),
      unused_{{begin_, end_}} {}

bool Heap::shrinkTo(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (unused_.empty() || unused_.rbegin()->second != end_) return false;
  const Address lastGap = unused_.rbegin()->first;
  const Address end = std::max(lastGap, begin_ + roundDown(std::max(bytes, kSmallestBytes), kSegmentBytes));
  if (end >= end_) return false;
  end_ = unused_[lastGap] = end;
  if (end == lastGap) unused_.erase(lastGap);
  reservation_.truncate(end);
  return true;
}

Region* Heap::createRegion(size_t bytes, int32_t home, Family family, bool livesOnGpu, bool hasHugePages) {
  bytes = roundUp(bytes, kSegmentBytes);
  const auto gap = std::find_if(unused_.begin(), unused_.end(),
                                [&](const auto& entry) { return entry.second - entry.first >= bytes; });
  if (gap == unused_.end()) return nullptr;
  const Span span{gap->first, gap->first + bytes};
  if (span.end < gap->second) unused_[span.end] = gap->second;
  unused_.erase(gap);
  chooseHugePages(span, hasHugePages);
  auto* region = new Region(span, home);
  region->hasHugePages = hasHugePages;
  if (livesOnGpu) region->pagesOnHost = Bitmap(bytes / kPageBytes);
  joinFamily(*region, family);
  setEntries(span, region);
  return region;
}

void Heap::destroyRegion(Region& region) {
  Span span = region.span;
  extraRuns_ -= region.owners.runCount() - 1 + region.seams.size();
  leaveFamily(region);
  setEntries(span, nullptr);
  delete &region;
  decommit(span);
  if (const auto following = unused_.extract(span.end)) span.end = following.mapped();
  const auto next = unused_.lower_bound(span.begin);
  if (next != unused_.begin() && std::prev(next)->second == span.begin) span.begin = std::prev(next)->first;
  unused_[span.begin] = span.end;
}

size_t Heap::largestGap() const {
  size_t largest = 0;
  for (const auto& [begin, end] : unused_) largest = std::max(largest, end - begin);
  return largest;
}

void Heap::moveToFamily(Region& region, Family family) {
  leaveFamily(region);
  joinFamily(region, family);
}

std::vector<Region*> Heap::regions() const {
  std::vector<Region*> all;
  for (const auto& [family, members] : families_) all.insert(all.end(), members.begin(), members.end());
  return all;
}

void Heap::setOwners(Region& region, Span pages, Owners owners) {
  if (pages.isEmpty()) return;
  const int protection = protectionFor(owners);
  bool changesProtection = false;
  region.owners.forEachRun(pages,
                           [&](auto run) { changesProtection |= protectionFor(run.owners) != protection; });
  if (changesProtection) protect(pages, protection);
  extraRuns_ -= region.owners.runCount();
  region.owners.assign(pages, owners);
  extraRuns_ += region.owners.runCount();
}

void Heap::noteReplaced(Region& region, Span pages) {
  extraRuns_ -= region.seams.size();
  region.seams.erase(region.seams.lower_bound(pages.begin), region.seams.lower_bound(pages.end));
  region.seams.insert({pages.begin, pages.end});
  extraRuns_ += region.seams.size();
}

void Heap::setEntries(Span span, Region* region) {
  for (Address segment = span.begin; segment < span.end; segment += kSegmentBytes)
    std::atomic_ref(entryFor(segment)).store(region, std::memory_order_release);
}

void Heap::joinFamily(Region& region, Family family) {
  std::vector<Region*>& members = families_[family];
  region.family = family;
  region.positionInFamily = members.size();
  members.push_back(&region);
}

void Heap::leaveFamily(Region& region) {
  std::vector<Region*>& members = families_[region.family];
  members.back()->positionInFamily = region.positionInFamily;
  members[region.positionInFamily] = members.back();
  members.pop_back();
}

}  // namespace toy

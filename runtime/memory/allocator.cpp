#include "runtime/memory/allocator.h"

#include <bit>
#include <string>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/device/platform_choice.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/audit.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/budget.h"
#include "runtime/memory/copy.h"
#include "runtime/memory/exposure.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/host_limit.h"
#include "runtime/memory/pool.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/recovery.h"
#include "runtime/profile/profile.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

/// Anything larger has a region to itself.
constexpr size_t kLargestSlotBytes = size_t{1} << 20;
/// A large string has addresses to become this many times as long.
constexpr size_t kGrowthRoom = 4;
constexpr size_t kLargeAlignment = 256;

/// Beyond the small sizes, four to each power of two.
size_t slotBytesFor(size_t bytes) {
  const size_t step = std::max(std::bit_floor(bytes) / 4, kSmallAlignment);
  return (std::max<size_t>(bytes, 1) + step - 1) & ~(step - 1);
}

/// Arrays on huge pages that start alike would fight over the same sets of the CPU's caches.
size_t staggerFor(const Region& region) {
  constexpr size_t kPositions = 13;
  const size_t position = (region.span.begin / kSegmentBytes * 5) % kPositions;
  return workingLocaleOf(region.home) == abi::kHostLocale ? position * (kPageBytes + kLargeAlignment) : 0;
}
constexpr size_t kMaxStagger = 16 * kPageBytes;

/// The spare that fits best, and of those the one freed last, whose data may still be in a cache.
Region* findSpare(size_t bytes, int32_t home, bool overflows) {
  Region* best = nullptr;
  for (Region* spare : heap().members({Contents::Spare})) {
    const size_t size = spare->span.size();
    if (spare->home != home || spare->hasOverflowed != overflows || size < bytes ||
        size > bytes + (bytes / 4))
      continue;
    if (best == nullptr ||
        std::pair(size, best->spareNumber) < std::pair(best->span.size(), spare->spareNumber))
      best = spare;
  }
  return best;
}

/// A region for an allocation of `bytes` that can grow to `mostBytes`, or null. None of it is used yet.
Region* takeRegion(Family family, int32_t home, size_t bytes, size_t mostBytes, bool overflows) {
  const bool livesOnGpu = !overflows && workingLocaleOf(home) != abi::kHostLocale;
  const auto inSegments = [&](size_t size) {
    return roundUp(size + (livesOnGpu ? 0 : kMaxStagger), kSegmentBytes);
  };
  const size_t reserved = inSegments(mostBytes);
  // The last huge page is resident however little of it is used.
  const size_t likely = std::max(bytes, mostBytes / kGrowthRoom);
  const bool hasHugePages = likely > kSegmentBytes && inSegments(likely) <= likely + (likely / 4);
  const std::lock_guard lock(heap().mutex());
  Region* region = findSpare(reserved, home, overflows);
  if (region == nullptr) region = heap().createRegion(reserved, home, family, livesOnGpu, hasHugePages);
  if (region == nullptr) {
    releaseSpareRegions();
    region = heap().createRegion(reserved, home, family, livesOnGpu, hasHugePages);
  }
  if (region == nullptr) return nullptr;
  heap().moveToFamily(*region, family);
  region->start = region->span.begin + staggerFor(*region);
  region->top = region->start;
  region->faults = {};
  region->hasOverflowed = overflows;
  heap().setOwners(*region, region->span, overflows ? kHost : firstOwners(family, home));
  return region;
}

/// Lets the allocation that has the region to itself grow to `bytes`. False if memory has run out.
bool extend(Region& region, size_t bytes) {
  Gpu* gpu = region.livesOnGpu() ? &gpuAt(region.home) : nullptr;
  if (gpu != nullptr && bytes > gpu->capacity()) return false;
  const Span used{region.start, region.start + bytes};
  const size_t touched = used.expanded(region.hasHugePages ? kSegmentBytes : kPageBytes).size();
  countAllocated(used.end - region.top.exchange(used.end));
  if (!commit(region, touched - std::min<size_t>(touched, region.committedBytes))) return false;
  if (gpu == nullptr) return true;
  const std::lock_guard lock(heap().mutex());
  return ensureBacking(*gpu, region, used);
}

Address allocateRegion(Family family, int32_t home, size_t bytes, size_t mostBytes, bool overflows = false) {
  Region* region =
      mostBytes <= heap().span().size() ? takeRegion(family, home, bytes, mostBytes, overflows) : nullptr;
  if (region == nullptr) return 0;
  if (extend(*region, bytes)) return region->start;
  countFreed(region->used().size());
  const std::lock_guard lock(heap().mutex());
  releaseRegion(*region);
  return 0;
}

std::string describeFailure(int32_t home, const std::string& what, size_t bytes) {
  return describeShortage(home, what, std::to_string(bytes)) +
         (home == abi::kHostLocale ? describeLimit(bytes) : "");
}

Address audited(Address address, size_t bytes) {
  if (isAuditing && address != 0) auditAllocation(address, bytes);
  return address;
}

/// Has `bytes` now, and can grow to `mostBytes`.
Address allocate(Family family, int32_t home, size_t bytes, size_t mostBytes) {
  return audited(mostBytes > kLargestSlotBytes ? allocateRegion(family, home, bytes, mostBytes)
                                               : allocateSlot({family, home, slotBytesFor(mostBytes)}),
                 bytes);
}

void* allocateArray(Family family, size_t bytes, size_t mostBytes, int32_t home, int32_t site) {
  Address address = allocate(family, home, bytes, mostBytes);
  if (address == 0 && workingLocaleOf(home) != abi::kHostLocale && mostBytes > kLargestSlotBytes)
    address = audited(allocateRegion(family, home, bytes, mostBytes, /*overflows=*/true), bytes);
  if (address == 0) fail(site, describeFailure(home, describeArray(site), bytes));
  if (isProfiling()) profileAllocation({address, address + mostBytes}, site);
  return pointerTo(address);
}

void* requireOnHost(Address address, size_t bytes) {
  if (address == 0) fail(kNoSite, describeFailure(abi::kHostLocale, "a string", bytes));
  return pointerTo(address);
}

}  // namespace

void* allocateArray(size_t bytes, int32_t home, int32_t site) {
  return allocateArray({Contents::Arrays}, bytes, bytes, home, site);
}

void* tryAllocateArray(size_t bytes, int32_t home) {
  return pointerTo(allocate({Contents::Arrays}, home, bytes, bytes));
}

void* allocateString(size_t bytes) {
  const size_t room = std::min(bytes * kGrowthRoom, heap().span().size() / (4 * kGrowthRoom));
  const size_t mostBytes = bytes > kLargestSlotBytes ? std::max(bytes, room) : bytes;
  return requireOnHost(allocate({Contents::Strings}, abi::kHostLocale, bytes, mostBytes), bytes);
}

bool growString(const void* string, size_t bytes) {
  const Address first = addressOf(string);
  Region& region = *heap().find(first);
  if (bytes <= (region.pool != nullptr ? region.slotBytes : region.used().size())) return true;
  if (region.pool != nullptr || bytes > region.span.end - first) return false;
  if (!extend(region, std::min(bytes + kLargestSlotBytes, region.span.end - first))) requireOnHost(0, bytes);
  return true;
}

void* allocateLiterals(size_t bytes) {
  return requireOnHost(allocateSlot({{Contents::Literals}, abi::kHostLocale, roundUp(bytes, kSegmentBytes)}),
                       bytes);
}

void deallocate(const void* memory) {
  Region* region = heap().find(addressOf(memory));
  if (region == nullptr) return isFar(addressOf(memory)) ? deallocateFar(addressOf(memory)) : void();
  if (isAuditing) auditRelease(*region, addressOf(memory));
  if (region->exposedCount != 0) forgetExposure(*region, addressOf(memory));
  if (region->pool != nullptr) return freeSlot(*region->pool, addressOf(memory));
  countFreed(region->used().size());
  const std::lock_guard lock(heap().mutex());
  makeSpare(*region);
}

size_t objectSlotBytes(int32_t classId) {
  return roundUp(std::max<size_t>(program().classes[classId].size, 1), sizeof(Address));
}

void* abi::toy_allocate_array(int64_t count, int64_t elementBytes, int32_t site) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(count, elementBytes, &bytes) || bytes < 0)
    fail(site, describeShortage(toy_here(), describeArray(site), "more than 2^63"));
  return allocateArray(bytes, currentTask.locale, site);
}

void* toy_grow_array(void* data, int64_t bytes, int64_t mostBytes, int32_t site) {
  if (data == nullptr) return allocateArray({Contents::Arrays}, bytes, mostBytes, currentTask.locale, site);
  if (isFar(addressOf(data)))
    return runOn(holderOf(addressOf(data)), [=] { return toy_grow_array(data, bytes, mostBytes, site); });
  Region& region = *heap().find(addressOf(data));
  if (region.pool == nullptr && std::cmp_greater(bytes, region.used().size()) && !extend(region, bytes))
    fail(site, describeFailure(region.home, describeArray(site), bytes));
  return data;
}

void abi::toy_free_array(void* data) { deallocate(data); }

void* abi::toy_nest_array(void* data, int64_t bytes, int32_t group) {
  const Family family{Contents::NestedArrays, group};
  Region* region = heap().find(addressOf(data));
  if (region == nullptr) return data;
  if (region->pool == nullptr) {
    const std::lock_guard lock(heap().mutex());
    heap().moveToFamily(*region, family);
    return data;
  }
  if (region->pool->key().family == family) return data;
  void* moved = allocateArray(family, bytes, bytes, region->home,
                              isProfiling() ? profiledSite(addressOf(data)) : kNoSite);
  copyBytes(addressOf(moved), addressOf(data), bytes, {Cause::Assignment, addressOf(moved)});
  deallocate(data);
  return moved;
}

uint64_t abi::toy_new_object(int32_t classId, int32_t site) {
  const size_t bytes = objectSlotBytes(classId);
  const Address slot =
      audited(allocateSlot({{Contents::Objects, classId}, currentTask.locale, bytes}), bytes);
  if (slot == 0)
    fail(site,
         describeFailure(kHostLocale, std::string("a new '") + program().classes[classId].name + "'", bytes));
  const uint64_t reference = static_cast<uint64_t>(classId) << kClassShift | slot;
  if (isLibrary) noteObjectSite(reference, site);
  return reference;
}

void abi::toy_free_object(uint64_t reference) { deallocate(pointerTo(withoutClass(reference))); }

uint64_t toy_object_at(const void* address) {
  if (const int32_t node = holderOf(addressOf(address)); node != thisNode)
    return askNode(node, [address] { return toy_object_at(address); });
  const Region* region = heap().find(addressOf(address));
  if (region == nullptr || region->family.contents != Contents::Objects) return 0;
  return static_cast<uint64_t>(region->family.id) << abi::kClassShift | addressOf(address);
}

int32_t abi::toy_home_locale(const void* address) {
  const Region* region = heap().find(withoutClass(addressOf(address)));
  return region != nullptr ? region->home : currentTask.locale;
}

}  // namespace toy

#include "runtime/memory/pool.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/device/platform_choice.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/budget.h"
#include "runtime/memory/heap.h"
#include "runtime/process/debugger.h"

namespace toy {
namespace {

constexpr size_t kLargestRegionBytes = size_t{1} << 26;

bool livesOnGpu(Family family, int32_t home) {
  return family.holdsArrays() && workingLocaleOf(home) != abi::kHostLocale;
}

class PoolDirectory {
 public:
  Pool& operator[](const PoolKey& key) {
    const std::lock_guard lock(mutex_);
    return pools_.try_emplace(key, key).first->second;
  }

  std::vector<Pool*> all() {
    const std::lock_guard lock(mutex_);
    std::vector<Pool*> pools;
    for (auto& [key, pool] : pools_) pools.push_back(&pool);
    return pools;
  }

 private:
  std::mutex mutex_;
  std::map<PoolKey, Pool> pools_;
};

/// The slots of one pool that one thread holds. They move to and from the pool a batch at a time.
class SlotCache {
 public:
  explicit SlotCache(const PoolKey& key)
      : pool_(immortal<PoolDirectory>()[key]), batch_(std::min(kBatchBytes / key.slotBytes, kLargestBatch)) {}
  SlotCache(const SlotCache&) = delete;
  SlotCache& operator=(const SlotCache&) = delete;
  ~SlotCache() { pool_.give(slots_); }

  const PoolKey& key() const { return pool_.key(); }

  size_t bytes() const { return slots_.size() * key().slotBytes; }

  Address allocate() {
    if (slots_.empty()) pool_.take(std::max<size_t>(batch_, 1), slots_);
    if (slots_.empty()) return 0;
    const Address slot = slots_.back();
    slots_.pop_back();
    return slot;
  }

  void free(Address slot) {
    slots_.push_back(slot);
    if (slots_.size() <= 2 * batch_) return;
    pool_.give(std::span(slots_).subspan(batch_));
    slots_.resize(batch_);
  }

 private:
  static constexpr size_t kBatchBytes = size_t{1} << 15;
  static constexpr size_t kLargestBatch = 256;

  Pool& pool_;
  const size_t batch_;
  std::vector<Address> slots_;
};

thread_local std::map<PoolKey, SlotCache> slotCaches;
/// The one that this thread allocated from last.
thread_local constinit SlotCache* lastCache = nullptr;

[[gnu::noinline]] SlotCache* findCache(Family family, int32_t home, size_t slotBytes) {
  const PoolKey key{family, home, slotBytes};
  return &slotCaches.try_emplace(key, key).first->second;
}

/// Every allocation and release comes through here, so the key stays in registers.
[[gnu::always_inline]] inline SlotCache& cacheFor(Family family, int32_t home, size_t slotBytes) {
  struct Entry {
    uint64_t kind = 0;
    /// 0 while it is empty, which no pool has.
    size_t slotBytes = 0;
    SlotCache* cache = nullptr;
  };
  thread_local constinit std::array<Entry, 256> recent;
  const uint64_t kind = uint64_t{static_cast<uint32_t>(family.id)} << 32 | static_cast<uint32_t>(home) << 8 |
                        static_cast<uint8_t>(family.contents);
  Entry& entry = recent[((kind + (slotBytes << 16)) * 0x9e37'79b9'7f4a'7c15) >> 56];
  if (entry.kind != kind || entry.slotBytes != slotBytes)
    entry = {kind, slotBytes, findCache(family, home, slotBytes)};
  return *entry.cache;
}

std::atomic<size_t> recentlyFreedBytes;

/// Hands out the slots from `first` to `last`, and returns how many bytes that newly commits.
size_t handOut(Region& region, size_t first, size_t last, std::vector<Address>& slots) {
  const Span span = region.slots(first, last);
  for (Address slot = span.begin; slot < span.end; slot += region.slotBytes) slots.push_back(slot);
  region.takenSlots += last - first;
  const Span pages = span.expanded(kPageBytes);
  return kPageBytes *
         region.slotMap.committedPages.assign(region.pageOf(pages.begin), region.pageOf(pages.end), true);
}

void releaseFreePagesOf(Region& region) {
  SlotMap& map = region.slotMap;
  std::vector<Span> released;
  map.free.forEachRun(map.firstFree, region.slotOf(region.used().end), [&](size_t first, size_t last) {
    const Span pages = region.slots(first, last).shrunk(kPageBytes);
    if (pages.isEmpty()) return;
    const size_t count =
        map.committedPages.assign(region.pageOf(pages.begin), region.pageOf(pages.end), false);
    if (count == 0) return;
    uncommit(region, pages, count * kPageBytes);
    released.push_back(pages);
  });
  if (!released.empty()) releasePages(region, released);
}

/// Saves uploading what the host left in a slot of a GPU's array.
void disown(Region& region, Span slot) {
  if (isBeingDebugged() || heap().isFragmented(region)) return;
  region.owners.forEachRun(slot.shrunk(kPageBytes), [&](OwnerMap::Run run) {
    if ((run.owners & kHost) != 0) heap().setOwners(region, run.span, kNobody);
  });
}

}  // namespace

void Pool::take(size_t count, std::vector<Address>& slots) {
  Gpu* gpu = livesOnGpu(key_.family, key_.home) ? &gpuAt(key_.home) : nullptr;
  std::unique_lock lock(mutex_);
  const size_t newBytes =
      withFreeSlots_.empty() ? takeNew(count, slots) : takeFree(*withFreeSlots_.back(), count, slots);
  lock.unlock();
  if (slots.empty()) return;
  Region& region = *heap().find(slots.front());
  const Span last = region.allocationAround(slots.back());
  std::reverse(slots.begin(), slots.end());
  countAllocated(slots.size() * key_.slotBytes);
  if (!commit(region, newBytes)) return slots.clear();
  if (gpu == nullptr) return;

  const std::lock_guard heapLock(heap().mutex());
  if (!ensureBacking(*gpu, region, {slots.back(), last.end})) return slots.clear();
  if (slots.size() == 1) disown(region, last);
}

size_t Pool::takeFree(Region& region, size_t count, std::vector<Address>& slots) {
  SlotMap& map = region.slotMap;
  const size_t end = region.slotOf(region.used().end);
  count = std::min(count, map.freeCount);
  map.freeCount -= count;
  if (map.freeCount == 0) withFreeSlots_.pop_back();
  size_t newBytes = 0;
  while (slots.size() < count) {
    const size_t first = map.free.find(true, map.firstFree, end);
    map.firstFree = map.free.find(false, first, std::min(end, first + count - slots.size()));
    map.free.assign(first, map.firstFree, false);
    newBytes += handOut(region, first, map.firstFree, slots);
  }
  return newBytes;
}

size_t Pool::takeNew(size_t count, std::vector<Address>& slots) {
  if ((newest_ == nullptr || newest_->span.end - newest_->top < key_.slotBytes) && !grow()) return 0;
  const size_t first = newest_->slotOf(newest_->top);
  const size_t last = std::min(first + count, newest_->slotOf(newest_->span.end));
  newest_->top = newest_->slots(first, last).end;
  return handOut(*newest_, first, last, slots);
}

void Pool::give(std::span<const Address> slots) {
  const std::lock_guard lock(mutex_);
  if (isLeased_) {
    freedByHost_.insert(freedByHost_.end(), slots.begin(), slots.end());
    return;
  }
  countFreed(slots.size() * key_.slotBytes);
  recentlyFreedBytes += slots.size() * key_.slotBytes;
  for (auto next = slots.begin(); next != slots.end();) {
    const Span within = heap().find(*next)->span;
    Span run{*next, *next + key_.slotBytes};
    for (++next; next != slots.end() && within.contains(*next); ++next) {
      if (*next != run.end && *next != run.begin - key_.slotBytes) break;
      run = {std::min(run.begin, *next), std::max(run.end, *next + key_.slotBytes)};
    }
    markFree(run);
  }
}

void Pool::markFree(Span slots) {
  Region& region = *heap().find(slots.begin);
  SlotMap& map = region.slotMap;
  const size_t first = region.slotOf(slots.begin);
  const size_t count = map.free.assign(first, region.slotOf(slots.end), true);
  if (map.freeCount == 0) withFreeSlots_.push_back(&region);
  map.firstFree = map.freeCount == 0 ? first : std::min(map.firstFree, first);
  map.freeCount += count;
  map.hasFreed = true;
  region.takenSlots -= count;
}

std::vector<Address> Pool::takeFreed() {
  const std::lock_guard lock(mutex_);
  return std::exchange(freedByHost_, {});
}

void Pool::releaseFreePages() {
  const std::lock_guard lock(mutex_);
  for (Region* region : std::vector(withFreeSlots_)) {
    if (!std::exchange(region->slotMap.hasFreed, false)) continue;
    const std::lock_guard heapLock(heap().mutex());
    if (region->takenSlots != 0) {
      releaseFreePagesOf(*region);
      continue;
    }
    std::erase(withFreeSlots_, region);
    reservedBytes_ -= region->span.size();
    if (newest_ == region) newest_ = nullptr;
    releaseRegion(*region);
  }
}

Region* Pool::addRegion(size_t bytes) {
  Region* region =
      heap().createRegion(bytes, key_.home, key_.family, isLeased_ || livesOnGpu(key_.family, key_.home),
                          bytes >= kLeastBytesOnHugePages);
  if (region == nullptr) return nullptr;
  region->pool = this;
  region->slotBytes = key_.slotBytes;
  if (!isLeased_) heap().setOwners(*region, region->span, firstOwners(key_.family, key_.home));
  return region;
}

bool Pool::grow() {
  const std::lock_guard lock(heap().mutex());
  Region* region = addRegion(std::max(std::min(reservedBytes_, kLargestRegionBytes), key_.slotBytes));
  if (region == nullptr) {
    releaseSpareRegions();
    region = addRegion(key_.slotBytes);
  }
  if (region == nullptr) return false;
  region->slotMap.free = Bitmap(region->slotOf(region->span.end));
  region->slotMap.committedPages = Bitmap(region->pageOf(region->span.end));
  reservedBytes_ += region->span.size();
  newest_ = region;
  return true;
}

void releaseFreeSlots(size_t leastBytes) {
  if (recentlyFreedBytes < leastBytes) return;
  recentlyFreedBytes = 0;
  for (Pool* pool : immortal<PoolDirectory>().all()) pool->releaseFreePages();
}

Address allocateSlot(Family family, int32_t home, size_t slotBytes) {
  lastCache = &cacheFor(family, home, slotBytes);
  return lastCache->allocate();
}

void freeSlot(Pool& pool, Address slot) {
  if (pool.isLeased()) return pool.give({&slot, 1});
  // What is freed is most often a temporary, and a guess lets the CPU go on before it has found the pool.
  if (lastCache != nullptr && &lastCache->key() == &pool.key()) return lastCache->free(slot);
  cacheFor(pool.key().family, pool.key().home, pool.key().slotBytes).free(slot);
}

size_t cachedSlotBytes() {
  size_t bytes = 0;
  for (const auto& [key, cache] : slotCaches) bytes += cache.bytes();
  return bytes;
}

Owners firstOwners(Family family, int32_t home) {
  return livesOnGpu(family, home) && !isBeingDebugged() ? kNobody : kHost;
}

}  // namespace toy

#include "runtime/memory/pool.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/host_access.h"

namespace toy {
namespace {

constexpr size_t kLargestRegionBytes = size_t{1} << 28;

bool livesOnGpu(Family family, int32_t home) { return home != abi::kHostLocale && family.holdsArrays(); }

class PoolDirectory {
 public:
  Pool& operator[](const PoolKey& key) {
    const std::lock_guard lock(mutex_);
    return pools_.try_emplace(key, key).first->second;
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

SlotCache& cacheFor(const PoolKey& key) {
  thread_local constinit std::array<SlotCache*, 256> recent{};
  const size_t hash = (key.slotBytes / 8) + (key.family.id * 37U) + (key.home * 101U) +
                      (static_cast<size_t>(key.family.contents) * 61U);
  SlotCache*& cache = recent[hash % recent.size()];
  if (cache == nullptr || cache->key() != key) {
    thread_local std::map<PoolKey, SlotCache> all;
    cache = &all.try_emplace(key, key).first->second;
  }
  return *cache;
}

/// Calls `visit(region, count, highestSlot)` for each stretch of slots that share a region.
template <typename Visit>
void forEachRegion(std::span<const Address> slots, Visit visit) {
  for (auto first = slots.begin(); first != slots.end();) {
    Region& region = *heap().find(*first);
    const auto last =
        std::find_if(first, slots.end(), [&](Address slot) { return !region.span.contains(slot); });
    visit(region, last - first, *std::max_element(first, last));
    first = last;
  }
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
  std::unique_lock lock(mutex_);
  if (!freed_.empty()) {
    const auto first = freed_.end() - static_cast<ptrdiff_t>(std::min(count, freed_.size()));
    slots.assign(first, freed_.end());
    freed_.erase(first, freed_.end());
  } else if ((newest_ != nullptr && newest_->span.end - newest_->top >= key_.slotBytes) || grow()) {
    const Address top = newest_->top;
    count = std::min(count, (newest_->span.end - top) / key_.slotBytes);
    newest_->top = top + (count * key_.slotBytes);
    while (count > 0) slots.push_back(top + (--count * key_.slotBytes));
  }
  lock.unlock();
  if (!livesOnGpu(key_.family, key_.home)) return;

  Gpu& gpu = gpuAt(key_.home);
  const std::lock_guard heapLock(heap().mutex());
  bool isBacked = true;
  forEachRegion(slots, [&](Region& region, ptrdiff_t taken, Address highest) {
    region.takenSlots += taken;
    isBacked = isBacked && ensureBacking(gpu, region, {region.start, highest + key_.slotBytes});
    if (taken == 1) disown(region, {highest, highest + key_.slotBytes});
  });
  if (!isBacked) slots.clear();
}

void Pool::give(std::span<const Address> slots) {
  if (livesOnGpu(key_.family, key_.home))
    forEachRegion(slots, [](Region& region, ptrdiff_t given, Address) { region.takenSlots -= given; });
  const std::lock_guard lock(mutex_);
  freed_.insert(freed_.end(), slots.begin(), slots.end());
}

std::vector<Address> Pool::takeFreed() {
  const std::lock_guard lock(mutex_);
  return std::exchange(freed_, {});
}

Region* Pool::addRegion(size_t bytes) {
  Region* region = heap().createRegion(bytes, key_.home, key_.family);
  if (region == nullptr) return nullptr;
  region->pool = this;
  region->slotBytes = key_.slotBytes;
  if (!isLeased_) heap().setOwners(*region, region->span, firstOwners(key_.family, key_.home));
  return region;
}

bool Pool::grow() {
  const size_t bytes = newest_ == nullptr ? 0 : std::min(2 * newest_->span.size(), kLargestRegionBytes);
  const std::lock_guard lock(heap().mutex());
  Region* region = addRegion(std::max(bytes, key_.slotBytes));
  if (region == nullptr) {
    releaseSpareRegions();
    region = addRegion(key_.slotBytes);
  }
  if (region != nullptr) newest_ = region;
  return region != nullptr;
}

Address allocateSlot(const PoolKey& key) { return cacheFor(key).allocate(); }

void freeSlot(Pool& pool, Address slot) {
  if (pool.isLeased()) return pool.give({&slot, 1});
  cacheFor(pool.key()).free(slot);
}

Owners firstOwners(Family family, int32_t home) {
  return livesOnGpu(family, home) && !isBeingDebugged() ? kNobody : kHost;
}

}  // namespace toy

#include "driver/allocation_cache.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

namespace toyc::driver {
namespace {

constexpr size_t kGranuleBytes = 16;
constexpr size_t kLargestBlock = 1024;
constexpr size_t kSlabBytes = size_t{16} << 10U;
constexpr size_t kHugePageBytes = size_t{2} << 20U;
constexpr size_t kMostRegionBytes = size_t{1} << 30U;
constexpr size_t kMostThreads = 256;

struct FreeBlock {
  FreeBlock* next;
};

struct Heap;

/// Blocks of one size. When the last is deleted it starts afresh, so that new neighbours lie together again.
struct Slab {
  Heap* owner = nullptr;
  Slab* nextWithRoom = nullptr;
  FreeBlock* deleted = nullptr;
  uint16_t blockBytes = 0;
  /// No block lies beyond this.
  uint16_t usedBytes = 0;
  uint16_t liveBlocks = 0;
  bool isListed = false;
};

/// One thread's slabs.
struct alignas(64) Heap {
  /// By size, those that may have room.
  std::array<Slab*, kLargestBlock / kGranuleBytes + 1> withRoom = {};
  std::atomic<FreeBlock*> deletedByOthers = nullptr;
};

/// These two are set before there is a second thread that allocates.
constinit std::byte* region = nullptr;
constinit size_t regionBytes = 0;

constinit std::array<Slab, kMostRegionBytes / kSlabBytes> slabs = {};
constinit std::atomic<size_t> slabCount = 0;
/// A heap outlives its thread, as its blocks may.
constinit std::array<Heap, kMostThreads> heaps = {};
constinit std::atomic<size_t> heapCount = 0;
constinit thread_local Heap* ownHeap = nullptr;

size_t offsetOf(const void* block) {
  return std::bit_cast<uintptr_t>(block) - std::bit_cast<uintptr_t>(region);
}

void list(Slab& slab) {
  slab.isListed = true;
  slab.nextWithRoom = std::exchange(slab.owner->withRoom[slab.blockBytes / kGranuleBytes], &slab);
}

void release(void* address) {
  Slab& slab = slabs[offsetOf(address) / kSlabBytes];
  auto* block = new (address) FreeBlock;
  if (slab.owner != ownHeap) {
    block->next = slab.owner->deletedByOthers;
    while (!slab.owner->deletedByOthers.compare_exchange_weak(block->next, block)) {
    }
    return;
  }
  block->next = std::exchange(slab.deleted, block);
  if (--slab.liveBlocks == 0) {
    slab.deleted = nullptr;
    slab.usedBytes = 0;
  }
  if (!slab.isListed) list(slab);
}

/// Null if the slab is full.
void* takeFrom(Slab& slab) {
  void* block = slab.deleted;
  if (block != nullptr) {
    slab.deleted = slab.deleted->next;
  } else if (slab.usedBytes + size_t{slab.blockBytes} <= kSlabBytes) {
    block = &region[(&slab - slabs.data()) * kSlabBytes + slab.usedBytes];
    slab.usedBytes += slab.blockBytes;
  } else {
    return nullptr;
  }
  ++slab.liveBlocks;
  return block;
}

/// The next of `all` that nobody has, among the first `limit`; null if there is none.
template <typename Item, size_t Size>
Item* claim(std::array<Item, Size>& all, std::atomic<size_t>& count, size_t limit) {
  const size_t index = count < limit ? count++ : limit;
  return index < limit ? &all[index] : nullptr;
}

/// Null if the region is used up.
[[gnu::noinline]] void* takeFromAnotherSlab(size_t granules) {
  if (region == nullptr) return nullptr;
  if (ownHeap == nullptr) ownHeap = claim(heaps, heapCount, kMostThreads);
  if (ownHeap == nullptr) return nullptr;
  if (ownHeap->deletedByOthers != nullptr) {
    for (FreeBlock* block = ownHeap->deletedByOthers.exchange(nullptr); block != nullptr;)
      release(std::exchange(block, block->next));
  }
  for (Slab*& first = ownHeap->withRoom[granules]; first != nullptr; first = first->nextWithRoom) {
    if (void* block = takeFrom(*first)) return block;
    first->isListed = false;
  }
  Slab* slab = claim(slabs, slabCount, regionBytes / kSlabBytes);
  if (slab == nullptr) return nullptr;
  *slab = {.owner = ownHeap, .blockBytes = static_cast<uint16_t>(granules * kGranuleBytes)};
  list(*slab);
  return takeFrom(*slab);
}

void* take(size_t size) {
  const size_t granules = (size + kGranuleBytes - 1) / kGranuleBytes;
  Slab* slab = ownHeap != nullptr ? ownHeap->withRoom[granules] : nullptr;
  void* block = slab != nullptr ? takeFrom(*slab) : nullptr;
  return block != nullptr ? block : takeFromAnotherSlab(granules);
}

}  // namespace

void cacheSmallAllocations() {
  // Larger blocks are the C library's, which would give their pages back and fault them in again.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  const size_t wanted = std::min<size_t>(kMostRegionBytes, addresses.rlim_cur / 32) & ~(kHugePageBytes - 1);
  size_t bytes = wanted + kHugePageBytes;
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  region = static_cast<std::byte*>(std::align(kHugePageBytes, wanted, start, bytes));
  regionBytes = wanted;
  // A page fault for every 4 KiB would take a quarter of a check's time.
  madvise(region, regionBytes, MADV_HUGEPAGE);
}

}  // namespace toyc::driver

using namespace toyc::driver;

void* operator new(size_t size) {
  if (void* block = size != 0 && size <= kLargestBlock ? take(size) : nullptr) return block;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept {
  offsetOf(block) < regionBytes ? release(block) : std::free(block);
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }

// LLVM's tables always name their alignment.
void* operator new(size_t size, std::align_val_t alignment) {
  if (static_cast<size_t>(alignment) <= kGranuleBytes) return operator new(size);
  if (void* block = nullptr; posix_memalign(&block, static_cast<size_t>(alignment), size) == 0) return block;
  throw std::bad_alloc();
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { operator delete(block); }

void operator delete(void* block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}

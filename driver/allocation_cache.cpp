#include "driver/allocation_cache.h"

#include <sys/mman.h>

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
constexpr size_t kSizeClasses = 65;
constexpr size_t kSlabBytes = size_t{16} << 10U;
constexpr size_t kHugePageBytes = size_t{2} << 20U;
constexpr size_t kRegionBytes = size_t{96} << 20U;

struct FreeBlock {
  FreeBlock* next;
};

/// The blocks of one size: those that were deleted, and the rest of the latest slab.
struct Supply {
  FreeBlock* deleted = nullptr;
  std::byte* next = nullptr;
  size_t room = 0;
};

/// Set before there is a second thread that allocates.
constinit std::byte* region = nullptr;
constinit std::array<uint8_t, kRegionBytes / kSlabBytes> sizeClassOfSlab = {};

constinit std::atomic<ptrdiff_t> slabsLeft = 0;
/// Any thread may delete a block, and then has it to use.
constinit thread_local std::array<Supply, kSizeClasses> supplies = {};

/// Null if the region is used up.
void* take(size_t sizeClass) {
  Supply& supply = supplies[sizeClass];
  if (FreeBlock* block = supply.deleted) {
    supply.deleted = block->next;
    return block;
  }
  const size_t size = sizeClass * kGranuleBytes;
  if (supply.room < size) {
    const ptrdiff_t slab = slabsLeft > 0 ? --slabsLeft : -1;
    if (slab < 0) return nullptr;
    sizeClassOfSlab[slab] = sizeClass;
    supply.next = &region[slab * kSlabBytes];
    supply.room = kSlabBytes;
  }
  supply.room -= size;
  return std::exchange(supply.next, supply.next + size);
}

}  // namespace

void cacheSmallAllocations() {
  size_t bytes = kRegionBytes + kHugePageBytes;
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return;
  region = static_cast<std::byte*>(std::align(kHugePageBytes, kRegionBytes, start, bytes));
  // A page fault for every 4 KiB would take a quarter of a check's time.
  madvise(region, kRegionBytes, MADV_HUGEPAGE);
  slabsLeft = std::ssize(sizeClassOfSlab);
}

}  // namespace toyc::driver

using namespace toyc::driver;

void* operator new(size_t size) {
  const bool isSmall = size != 0 && size <= (kSizeClasses - 1) * kGranuleBytes;
  if (void* block = isSmall ? take((size + kGranuleBytes - 1) / kGranuleBytes) : nullptr) return block;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept {
  const size_t offset = std::bit_cast<uintptr_t>(block) - std::bit_cast<uintptr_t>(region);
  if (region == nullptr || offset >= kRegionBytes) return std::free(block);
  Supply& supply = supplies[sizeClassOfSlab[offset / kSlabBytes]];
  supply.deleted = new (block) FreeBlock{supply.deleted};
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }

#include "driver/allocation_cache.h"

#include <array>
#include <cstdlib>
#include <new>

namespace toyc::driver {
namespace {

constexpr size_t kGranuleBytes = 16;
/// What `malloc` keeps in front of a block. Sizes are rounded up as it would round them.
constexpr size_t kHeaderBytes = 8;
constexpr size_t kSizeClasses = 66;
constexpr size_t kMaxCachedBytes = size_t{32} << 20U;

struct FreeBlock {
  FreeBlock* next;
};

/// Every block comes from `malloc`, so any thread may free any of them.
struct Cache {
  std::array<FreeBlock*, kSizeClasses> blocks = {};
  size_t bytes = 0;
};

constinit thread_local Cache cache;
constinit size_t mostBytes = 0;

}  // namespace

void cacheSmallAllocations() { mostBytes = kMaxCachedBytes; }

}  // namespace toyc::driver

using namespace toyc::driver;

void* operator new(size_t size) {
  if (size <= ((kSizeClasses - 1) * kGranuleBytes) + kHeaderBytes) {
    const size_t sizeClass = (size + kHeaderBytes - 1) / kGranuleBytes;
    size = (sizeClass * kGranuleBytes) + kHeaderBytes;
    if (FreeBlock* block = cache.blocks[sizeClass]) {
      cache.blocks[sizeClass] = block->next;
      cache.bytes -= size;
      return block;
    }
  }
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }

void operator delete(void* block, size_t size) noexcept {
  const size_t sizeClass = (size + kHeaderBytes - 1) / kGranuleBytes;
  size = (sizeClass * kGranuleBytes) + kHeaderBytes;
  if (block == nullptr || sizeClass >= kSizeClasses || cache.bytes + size > mostBytes)
    return std::free(block);
  cache.blocks[sizeClass] = new (block) FreeBlock{cache.blocks[sizeClass]};
  cache.bytes += size;
}

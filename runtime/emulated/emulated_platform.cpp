#include "runtime/emulated/emulated_platform.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/emulated/deferred_queue.h"
#include "runtime/emulated/grid.h"
#include "runtime/memory/budget.h"
#include "runtime/memory/host_limit.h"
#include "runtime/memory/mapping.h"
#include "runtime/memory/owner_map.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/services.h"

namespace toy {
namespace {

/// More would commit memory that may never be used.
constexpr size_t kMaxPoisonedBytes = size_t{1} << 20;

/// Those of a large GPU, so that a program gets the kernels that it would there.
constexpr int64_t kMultiprocessors = 132;
constexpr int64_t kThreadsPerMultiprocessor = 2048;
constexpr int64_t kCacheBytes = int64_t{50} << 20;
constexpr int64_t kResidentThreads = kMultiprocessors * kThreadsPerMultiprocessor;
constexpr int64_t kSharedBytes = 227 << 10;
constexpr abi::DeviceTraits kTraits = {kMultiprocessors, kResidentThreads, kCacheBytes, kSharedBytes, 1};

void poison(void* memory, size_t bytes) { std::memset(memory, kPoison, std::min(bytes, kMaxPoisonedBytes)); }

class EmulatedDevice final : public Device {
 public:
  EmulatedDevice(Span heap, size_t capacity)
      : mirror_(heap.size() + kSegmentBytes, PROT_NONE),
        heapOffset_(static_cast<int64_t>(roundUp(mirror_.span().begin, kSegmentBytes) - heap.begin)),
        capacity_(capacity),
        freeBytes_(capacity) {
    allowForEmulatedCopies();
  }

  const abi::DeviceTraits& traits() const override { return kTraits; }
  int64_t heapOffset() const override { return heapOffset_; }

  bool map(Span span) override {
    const std::lock_guard lock(mutex_);
    if (!take(span.size())) return false;
    const Span mirror = mirrorOf(span);
    protect(mirror, PROT_READ | PROT_WRITE);
    chooseHugePages(mirror, mirror.size() >= kLeastBytesOnHugePages);
    poison(pointerTo(mirror.begin), mirror.size());
    return true;
  }

  void unmap(Span span) override {
    const std::lock_guard lock(mutex_);
    giveBack(span.size());
    decommit(mirrorOf(span));
  }

  void discard(Span pages) override { discardPages(mirrorOf(pages)); }

  bool pin(Span /*span*/) override { return false; }
  void unpin(Span /*span*/) override {}
  bool reachesHostMemory(bool /*isPinned*/) const override { return true; }
  bool openTo(const Device& /*peer*/, Span /*span*/) override { return true; }

  void* allocate(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    bytes = roundUp(bytes, kPageBytes);
    if (!take(bytes)) return nullptr;
    void* memory = addMapping(bytes);
    poison(memory, bytes);
    return memory;
  }

  void release(void* memory) override {
    const std::lock_guard lock(mutex_);
    giveBack(mappings_.extract(memory).mapped()->span().size());
  }

  size_t freeBytes() override {
    const std::lock_guard lock(mutex_);
    return freeBytes_;
  }

  size_t totalBytes() const override { return capacity_; }

  void* allocateMapped(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    return addMapping(bytes);
  }

  std::unique_ptr<CommandQueue> createQueue() override {
    const std::lock_guard lock(mutex_);
    auto queue = std::make_unique<DeferredQueue>(engine_);
    queues_.push_back(queue.get());
    return queue;
  }

  void startDelayedWork() override {}

  void finish() override {
    std::unique_lock lock(mutex_);
    const std::vector<CommandQueue*> queues = queues_;
    lock.unlock();
    for (CommandQueue* queue : queues) queue->finish();
  }

  int64_t enableRecursion() override { return kRecursionStackBytes; }

  bool reserveFrames(const abi::Kernel& /*kernel*/) override { return false; }
  void releaseFrames() override {}

  size_t localPoolBytes() const override {
    constexpr size_t kBytes = size_t{32} << 20;
    return std::min(kBytes, capacity_ / 4);
  }

  int32_t residentBlocks(const abi::Kernel& /*kernel*/, int32_t /*threads*/,
                         int32_t /*sharedBytes*/) override {
    // Constant, so that reductions round alike on every machine.
    constexpr int32_t kResidentBlocks = 8;
    return kResidentBlocks;
  }

 private:
  Span mirrorOf(Span span) const { return {span.begin + heapOffset_, span.end + heapOffset_}; }

  bool take(size_t bytes) {
    if (bytes > freeBytes_ || !claimHostMemory(bytes)) return false;
    freeBytes_ -= bytes;
    return true;
  }

  void giveBack(size_t bytes) {
    freeBytes_ += bytes;
    returnHostMemory(bytes);
  }

  void* addMapping(size_t bytes) {
    auto mapping = std::make_unique<Mapping>(bytes, PROT_READ | PROT_WRITE);
    void* memory = mapping->data();
    mappings_[memory] = std::move(mapping);
    return memory;
  }

  Mapping mirror_;
  const int64_t heapOffset_;
  const size_t capacity_;
  std::mutex engine_;
  /// Guards the rest.
  std::mutex mutex_;
  size_t freeBytes_;
  std::map<void*, std::unique_ptr<Mapping>> mappings_;
  std::vector<CommandQueue*> queues_;
};

class EmulatedPlatform final : public Platform {
 public:
  EmulatedPlatform()
      : count_(countFromEnvironment("TOY_EMULATED_GPUS").value_or(1)),
        capacity_(countFromEnvironment("TOY_EMULATED_MEMORY").value_or(hostMemoryLimit() / 2)) {
    if (count_ > kMaxGpus) abortProgram("TOY_EMULATED_GPUS must be at most " + std::to_string(kMaxGpus));
  }

  int32_t deviceCount() const override { return static_cast<int32_t>(count_); }

  std::string describe(int32_t /*index*/) const override {
    return "emulated on " + std::to_string(toy_cpu_count()) + " CPU threads";
  }

  std::string name(int32_t /*index*/) const override { return "emulated GPU"; }

  /// The limits that a program sizes its work by. What describes hardware, such as a clock rate, is 0.
  int64_t attribute(int32_t /*index*/, int32_t number) const override {
    static const std::map<int32_t, int64_t> kAttributes = {
        {1, 1024},  // threads in a block
        {2, 1024},  // a block's extents
        {3, 1024},
        {4, 64},
        {5, INT32_MAX},  // a grid's extents
        {6, UINT16_MAX},
        {7, UINT16_MAX},
        {8, 48 << 10},  // shared memory of a block
        {10, 32},       // threads in a warp
        {16, kMultiprocessors},
        {38, kCacheBytes},
        {39, kThreadsPerMultiprocessor},
    };
    const auto found = kAttributes.find(number);
    return found == kAttributes.end() ? 0 : found->second;
  }

  std::unique_ptr<Device> open(int32_t /*index*/, Span heap) override {
    return std::make_unique<EmulatedDevice>(heap, capacity_);
  }

 private:
  int64_t count_;
  size_t capacity_;
};

}  // namespace

std::unique_ptr<Platform> startEmulation() { return std::make_unique<EmulatedPlatform>(); }

}  // namespace toy

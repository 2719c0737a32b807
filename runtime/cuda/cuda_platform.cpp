#include "runtime/cuda/cuda_platform.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/module.h"
#include "runtime/cuda/stream_queue.h"
#include "runtime/memory/heap.h"
#include "runtime/process/failure.h"
#include "runtime/profile/profile.h"

namespace toy::cuda {
namespace {

/// The only one whose rounding in matrix units has been measured.
constexpr int kMatrixCapability = 90;
/// What a context starts with.
constexpr size_t kLeastStackBytes = size_t{1} << 10;

constexpr const char* kStarting = "driver starts the GPU";

CUdevice deviceAt(int32_t index) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, index), "find the GPU");
  return device;
}

int attributeOf(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device), "query the GPU");
  return value;
}

int capabilityOf(CUdevice device) {
  return (attributeOf(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10) +
         attributeOf(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

size_t totalBytesOf(CUdevice device) {
  size_t bytes = 0;
  check(driver().cuDeviceTotalMem(&bytes, device), "query the GPU");
  return bytes;
}

std::string describeCapability(int capability) {
  return "compute capability " + std::to_string(capability / 10) + '.' + std::to_string(capability % 10);
}

CUmemAllocationProp memoryOf(CUdevice device) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  return properties;
}

std::string nameOf(CUdevice device) {
  std::array<char, 256> text{};
  check(driver().cuDeviceGetName(text.data(), text.size() - 1, device), "query the GPU");
  return text.data();
}

/// Empty if programs can use it.
std::string faultOf(CUdevice device) {
  if (capabilityOf(device) < abi::kOldestCapability)
    return "it is too old, and " + describeCapability(abi::kOldestCapability) + " is needed";
  if (attributeOf(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0)
    return "its driver gives it no virtual memory management, as for a virtual GPU whose unified memory is "
           "off";
  return {};
}

CUcontext openContext(CUdevice device) {
  if (const std::string fault = faultOf(device); !fault.empty()) {
    abortProgram("cannot use the " + nameOf(device) + " (" + describeCapability(capabilityOf(device)) +
                 "): " + fault + "; choose another GPU with CUDA_VISIBLE_DEVICES, or " + kRunWithoutGpu);
  }
  CUcontext context = nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "start the GPU");
  enter(context);
  const CUmemAllocationProp properties = memoryOf(device);
  size_t granularity = 0;
  check(driver().cuMemGetAllocationGranularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
        "manage the GPU's address space");
  if (kSegmentBytes % granularity != 0) abortProgram("the GPU's pages are larger than 2 MiB");
  return context;
}

abi::DeviceTraits traitsOf(CUdevice device) {
  const int64_t multiprocessors = attributeOf(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  return {multiprocessors,
          multiprocessors * attributeOf(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          attributeOf(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          attributeOf(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          capabilityOf(device) == kMatrixCapability ? 1 : 0};
}

/// False if memory ran out.
bool allocated(CUresult result) {
  if (result != CUDA_ERROR_OUT_OF_MEMORY) check(result, "allocate memory on the GPU");
  return result == CUDA_SUCCESS;
}

class CudaDevice final : public Device {
 public:
  CudaDevice(CUdevice device, CUcontext context, int64_t heapOffset)
      : device_(device),
        context_(context),
        traits_(traitsOf(device)),
        module_(capabilityOf(device), static_cast<int>(traits_.sharedBytes)),
        totalBytes_(totalBytesOf(device)),
        heapOffset_(heapOffset) {}

  const abi::DeviceTraits& traits() const override { return traits_; }
  int64_t heapOffset() const override { return heapOffset_; }

  bool map(Span span) override {
    knownFreeBytes_ = 0;
    enter(context_);
    const CUmemAllocationProp properties = memoryOf(device_);
    CUmemGenericAllocationHandle memory = 0;
    if (!allocated(driver().cuMemCreate(&memory, span.size(), &properties, 0))) return false;
    const bool isMapped = allocated(driver().cuMemMap(span.begin + heapOffset_, span.size(), 0, memory, 0));
    // The mapping keeps the memory alive.
    check(driver().cuMemRelease(memory), "allocate memory on the GPU");
    if (!isMapped) return false;
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    mappings_[span.end] = {span, {}};
    if (allocated(driver().cuMemSetAccess(span.begin + heapOffset_, span.size(), &access, 1))) return true;
    unmap(span);
    return false;
  }

  void unmap(Span span) override {
    knownFreeBytes_ = 0;
    enter(context_);
    mappings_.erase(span.end);
    check(driver().cuMemUnmap(span.begin + heapOffset_, span.size()), "free memory on the GPU");
  }

  void discard(Span /*pages*/) override {}

  bool pin(Span span) override {
    enter(context_);
    return driver().cuMemHostRegister(pointerTo(span.begin), span.size(), CU_MEMHOSTREGISTER_PORTABLE) ==
           CUDA_SUCCESS;
  }

  void unpin(Span span) override {
    enter(context_);
    check(driver().cuMemHostUnregister(pointerTo(span.begin)), "unpin memory");
  }

  bool reachesHostMemory(bool isPinned) const override {
    return isPinned && attributeOf(device_, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) != 0;
  }

  /// The driver refuses a peer that has no way to this GPU's memory.
  bool openTo(const Device& peer, Span span) override {
    const CUdevice reader = static_cast<const CudaDevice&>(peer).device_;
    const CUmemAccessDesc access{memoryOf(reader).location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    for (auto next = mappings_.upper_bound(span.begin); next != mappings_.end(); ++next) {
      auto& [mapped, readers] = next->second;
      if (mapped.begin >= span.end) break;
      const auto [answer, isNew] = readers.try_emplace(reader);
      if (isNew) {
        enter(context_);
        answer->second =
            driver().cuMemSetAccess(mapped.begin + heapOffset_, mapped.size(), &access, 1) == CUDA_SUCCESS;
      }
      if (!answer->second) return false;
    }
    return true;
  }

  void* allocate(size_t bytes) override {
    knownFreeBytes_ = 0;
    enter(context_);
    CUdeviceptr memory = 0;
    return allocated(driver().cuMemAlloc(&memory, bytes)) ? pointerTo(memory) : nullptr;
  }

  void release(void* memory) override {
    knownFreeBytes_ = 0;
    enter(context_);
    check(driver().cuMemFree(devicePointer(memory)), "free memory on the GPU");
  }

  size_t freeBytes() override {
    if (const size_t known = knownFreeBytes_) return known;
    enter(context_);
    size_t free = 0;
    size_t total = 0;
    check(driver().cuMemGetInfo(&free, &total), "query the GPU");
    return knownFreeBytes_ = free;
  }

  size_t totalBytes() const override { return totalBytes_; }

  void* allocateMapped(size_t bytes) override {
    enter(context_);
    void* memory = nullptr;
    check(driver().cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "allocate pinned memory");
    return std::memset(memory, 0, bytes);
  }

  std::unique_ptr<CommandQueue> createQueue() override {
    enter(context_);
    auto queue = std::make_unique<StreamQueue>(*this, context_, module_);
    const std::lock_guard lock(mutex_);
    queues_.push_back(queue.get());
    return queue;
  }

  void startDelayedWork() override {
    for (StreamQueue* queue : queues()) queue->startDelayedWork();
  }

  void finish() override {
    for (StreamQueue* queue : queues()) queue->finish();
  }

  void finishAllCode() override {
    enter(context_);
    check(driver().cuCtxSynchronize(), "finish the GPU's work");
  }

  void enterThread() override { enter(context_); }
  void leaveThread() override { leave(); }

  int64_t enableRecursion() override {
    std::call_once(stackIsSet_, [&] {
      // Every thread that the GPU can hold gets a stack.
      constexpr size_t kFreeFraction = 6;
      constexpr size_t kLargest = size_t{1} << 18;
      stackBytes_ = std::clamp(roundDown(freeBytes() / kFreeFraction / residentThreads(), kLeastStackBytes),
                               kLeastStackBytes, kLargest);
      check(driver().cuCtxSetLimit(CU_LIMIT_STACK_SIZE, std::max(stackBytes_, frameBytes_)),
            "make room for recursion on the GPU");
    });
    return static_cast<int64_t>(stackBytes_);
  }

  bool reserveFrames(const abi::Kernel& kernel) override {
    enter(context_);
    int needed = 0;
    check(
        driver().cuFuncGetAttribute(&needed, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, module_.functionOf(kernel)),
        "query a kernel");
    const size_t bytes = roundUp(needed, kLeastStackBytes);
    const size_t reserved = std::max(frameBytes_, stackBytes_);
    if (bytes <= reserved) return true;
    if ((bytes - reserved) * residentThreads() > freeBytes() / 2 ||
        driver().cuCtxSetLimit(CU_LIMIT_STACK_SIZE, bytes) != CUDA_SUCCESS)
      return false;
    frameBytes_ = bytes;
    return true;
  }

  void releaseFrames() override {
    if (frameBytes_ <= stackBytes_) return;
    finish();
    frameBytes_ = 0;
    check(driver().cuCtxSetLimit(CU_LIMIT_STACK_SIZE, std::max(stackBytes_, kLeastStackBytes)),
          "free memory on the GPU");
  }

  size_t localPoolBytes() const override {
    constexpr size_t kFraction = 8;
    return totalBytes_ / kFraction;
  }

  int32_t residentBlocks(const abi::Kernel& kernel, int32_t threads, int32_t sharedBytes) override {
    const std::lock_guard lock(mutex_);
    int& blocks = residentBlocks_[{&kernel, threads, sharedBytes}];
    if (blocks == 0) {
      enter(context_);
      check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, module_.functionOf(kernel), threads,
                                                                 sharedBytes),
            "query a kernel");
    }
    return std::max(blocks, 1) * static_cast<int32_t>(traits_.multiprocessors);
  }

 private:
  size_t residentThreads() const { return static_cast<size_t>(traits_.residentThreads); }

  std::vector<StreamQueue*> queues() {
    const std::lock_guard lock(mutex_);
    return queues_;
  }

  const CUdevice device_;
  CUcontext context_;
  const abi::DeviceTraits traits_;
  const Module module_;
  const size_t totalBytes_;
  const int64_t heapOffset_;
  /// By their ends, with the peers that have asked for each and whether they may. Under the heap's lock.
  std::map<Address, std::pair<Span, std::map<CUdevice, bool>>> mappings_;
  std::once_flag stackIsSet_;
  size_t stackBytes_ = 0;
  size_t frameBytes_ = 0;
  /// Guards the rest.
  std::mutex mutex_;
  std::vector<StreamQueue*> queues_;
  /// Asking the driver takes longer than a launch. 0 if memory has changed hands since.
  std::atomic<size_t> knownFreeBytes_ = 0;
  /// On one multiprocessor.
  std::map<std::tuple<const abi::Kernel*, int32_t, int32_t>, int> residentBlocks_;
};

class CudaPlatform final : public Platform {
 public:
  explicit CudaPlatform(int32_t count) : count_(count) {}

  int32_t deviceCount() const override { return count_; }

  std::string describe(int32_t index) const override {
    const CUdevice device = deviceAt(index);
    const std::string fault = faultOf(device);
    return name(index) + ", " + std::to_string(totalBytesOf(device) >> 30) + " GiB, " +
           describeCapability(capabilityOf(device)) + ", driver " + describeVersion(driver().version) +
           (fault.empty() ? "" : " (unusable: " + fault + ")");
  }

  std::string name(int32_t index) const override { return nameOf(deviceAt(index)); }

  int64_t attribute(int32_t index, int32_t number) const override {
    return attributeOf(deviceAt(index), static_cast<CUdevice_attribute>(number));
  }

  std::unique_ptr<Device> open(int32_t index, Span heap) override {
    const CUdevice device = deviceAt(index);
    const double start = secondsNow();
    CUcontext context = openContext(device);
    if (isProfiling()) profileSetUp(kStarting, start);
    CUdeviceptr mirror = 0;
    const CUresult result = driver().cuMemAddressReserve(&mirror, heap.size(), kSegmentBytes, 0, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_INVALID_VALUE) return nullptr;
    check(result, "reserve address space for the GPU");
    return std::make_unique<CudaDevice>(device, context, static_cast<int64_t>(mirror - heap.begin));
  }

 private:
  int32_t count_;
};

}  // namespace
}  // namespace toy::cuda

toy::CudaStart toy::startCuda() {
  using cuda::driver;
  const double start = secondsNow();
  if (!cuda::loadDriver()) return {.whyNot = "no NVIDIA driver is installed"};
  // The driver takes addresses by the size of the GPUs, and then each mirrors the heap.
  if (const std::optional<size_t> limit = addressLimit()) heap().shrinkTo(*limit / 4);
  int count = 0;
  if (const CUresult result = driver().cuInit(0); result != CUDA_ERROR_NO_DEVICE) {
    cuda::check(result, "start the NVIDIA driver");
    cuda::check(driver().cuDeviceGetCount(&count), "count the GPUs");
  }
  if (count == 0) return {.whyNot = "no NVIDIA GPU is visible"};
  if (isProfiling()) profileSetUp(cuda::kStarting, start);
  return {.platform = std::make_unique<cuda::CudaPlatform>(count)};
}

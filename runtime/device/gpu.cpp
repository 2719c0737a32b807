#include "runtime/device/gpu.h"

#include <array>
#include <atomic>
#include <chrono>
#include <list>
#include <string>
#include <thread>

#include "runtime/device/platform_choice.h"
#include "runtime/kernel_support/device_state.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/foreign.h"
#include "runtime/memory/heap.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/process/threads.h"
#include "runtime/services.h"

namespace toy {
namespace {

template <typename T>
using ByLocale = std::array<T, kMaxGpus + 1>;

ByLocale<std::atomic<Gpu*>> openGpus;
std::atomic<int32_t> lastLocale;
thread_local constinit ByLocale<Stream*> ownStreams{};
thread_local constinit Stream* lastUsedStream = nullptr;

/// The threads that call a library may come and go.
struct StreamKeeper {
  ~StreamKeeper() {
    for (Stream*& stream : ownStreams) {
      if (stream != nullptr) stream->gpu().keepForAnotherThread(*stream);
      stream = nullptr;
    }
    lastUsedStream = nullptr;
  }
};

/// Kernels wait while the log is full or a lease is used up, and the thread that launched them may be blocked
/// in the driver.
void attend(const std::stop_token& stop, Gpu* gpu) {
  constexpr std::chrono::milliseconds kInterval(1);
  registerThisThread();
  while (!stop.stop_requested()) {
    gpu->leases().serve();
    if (gpu->log().drain()) continue;
    std::this_thread::sleep_for(kInterval);
    gpu->device().startDelayedWork();
    if (isLibrary) restWhileIdle(stop);
  }
}

int32_t countGpus() { return std::min(chosenPlatform().deviceCount(), kMaxGpus); }

/// The heap is as large as every device that is used can mirror.
std::unique_ptr<Device> openDevice(int32_t index) {
  for (;;) {
    const Span span = heap().span();
    if (canReserveAndSpare(span.size())) {
      if (std::unique_ptr<Device> device = chosenPlatform().open(index, span)) return device;
    }
    if (heap().shrinkTo(span.size() / 4 * 3)) continue;
    abortProgram("cannot reserve " + std::to_string(span.size()) + " bytes of address space for GPU " +
                 std::to_string(index) + (addressLimit() ? "; raise 'ulimit -v'" : ""));
  }
}

Gpu& open(int32_t locale) {
  if (const int32_t count = countGpus(); locale < 1 || locale > count)
    fail(kNoSite,
         "there is no GPU " + std::to_string(locale - 1) + ": this machine has " + std::to_string(count));
  static std::mutex opening;
  const std::lock_guard lock(opening);
  if (Gpu* gpu = openGpus[locale]) return *gpu;
  auto* gpu = new Gpu(locale, openDevice(locale - 1));
  const std::lock_guard heapLock(heap().mutex());
  gpu->prepare();
  // Made after the driver has started, so stopped before it shuts down.
  static std::list<std::jthread> attendants;
  attendants.emplace_back(
      [gpu](const std::stop_token& stop) { runUntilFailure([&] { attend(stop, gpu); }); });
  openGpus[locale] = gpu;
  lastLocale = std::max(lastLocale.load(), locale);
  return *gpu;
}

}  // namespace

Gpu::Gpu(int32_t locale, std::unique_ptr<Device> device)
    : locale_(locale),
      device_(std::move(device)),
      heapOffset_(device_->heapOffset()),
      log_(*device_),
      leases_(*this) {}

void Gpu::prepare() {
  const abi::DeviceState initial{.failedTag = kNoFailure,
                                 .failedIteration = UINT64_MAX,
                                 .log = log_.ring(),
                                 .heapBegin = heap().span().begin,
                                 .heapOffset = heapOffset_,
                                 .leases = leases_.createTable()};
  CommandQueue& queue = stream().queue();
  state_ = static_cast<abi::DeviceState*>(allocateOnDevice(*this, sizeof initial));
  queue.upload(state_, &initial, sizeof initial);
  // Literals never change, so they need no owners.
  if (const size_t bytes = program().literalBytes; bytes > 0) {
    const Address literals = addressOf(abi::toy_literals);
    if (!ensureBacking(*this, *heap().find(literals), {literals, literals + bytes}))
      abortProgram(describeShortage(locale_, "the program's text", std::to_string(bytes)));
    queue.upload(mirrorOf(literals), abi::toy_literals, bytes);
  }
  queue.finish();
}

Stream& Gpu::stream() {
  Stream*& own = ownStreams[locale_];
  if (own == nullptr) {
    const std::lock_guard lock(streamsMutex_);
    if (spareStreams_.empty())
      spareStreams_.push_back(
          streams_.emplace_back(std::make_unique<Stream>(*this, streams_.size() + 1)).get());
    own = spareStreams_.back();
    spareStreams_.pop_back();
    if (isLibrary) [[maybe_unused]]
      thread_local const StreamKeeper keeper;
  }
  return *own;
}

void Gpu::keepForAnotherThread(Stream& stream) {
  const std::lock_guard lock(streamsMutex_);
  spareStreams_.push_back(&stream);
}

void Gpu::recover() {
  device_->finish();
  if (!log_.hasFailure()) return;
  static_assert(offsetof(abi::DeviceState, failedTag) == 0);
  const abi::DeviceState healthy{.failedTag = kNoFailure, .failedIteration = UINT64_MAX};
  CommandQueue& queue = stream().queue();
  queue.upload(state_, &healthy, offsetof(abi::DeviceState, recordsWritten));
  queue.finish();
  log_.forgetFailure();
  const std::lock_guard lock(streamsMutex_);
  for (const auto& each : streams_) each->distrustCounters();
}

std::byte* Gpu::mirrorOf(Address address) const {
  const Region* region = foreignRegionAt(address, locale_);
  return pointerTo(address + heapOffset_ + (region != nullptr ? region->foreignShift : 0));
}

Span Gpu::mirroredPart(Span span) const {
  const Region* region = foreignRegionAt(span.begin, locale_);
  return region != nullptr ? span.within(region->used()) : span;
}

Gpu& gpuAt(int32_t locale) {
  Gpu* gpu = gpuIfOpen(locale);
  return gpu != nullptr ? *gpu : open(locale);
}

Gpu* gpuIfOpen(int32_t locale) {
  return locale > 0 && locale <= kMaxGpus ? openGpus[locale].load(std::memory_order_acquire) : nullptr;
}

int32_t lastOpenLocale() { return lastLocale.load(std::memory_order_acquire); }

Stream& beginUsing(Gpu& gpu) {
  if (currentTask.recovery != nullptr) currentTask.recovery->takeGpus();
  if (lastUsedStream == nullptr || &lastUsedStream->gpu() != &gpu) {
    abi::toy_wait();
    lastUsedStream = &gpu.stream();
  }
  return *lastUsedStream;
}

void waitForOwnStream() {
  if (lastUsedStream == nullptr) return;
  lastUsedStream->endSharing();
  lastUsedStream->wait();
}

Stream* streamInUse() { return lastUsedStream; }

void abi::toy_wait() {
  if (lastUsedStream == nullptr) return;
  waitForOwnStream();
  reportKernelFailure();
}

int32_t abi::toy_working_locale() { return workingLocaleOf(currentTask.locale); }

int32_t abi::toy_gpu_count() {
  const int32_t count = countGpus();
  // Chapel starts its GPUs before `main`, so programs time their work as if that were done. One of several is
  // left until it is used, since it may be meant for another process.
  if (count == 1 && program().kernelCount != 0 && !cpuStandsIn()) gpuAt(1);
  return count;
}

}  // namespace toy

#include "runtime/cuda/stream_queue.h"

#include <cstring>
#include <utility>

namespace toy::cuda {
namespace {

constexpr size_t kStagingBytes = 8 * CommandQueue::kStagedBytes;
constexpr size_t kStagingAlignment = 256;
constexpr const char* kOrdering = "order two streams";

CUstream createStream() {
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return stream;
}

}  // namespace

StreamQueue::StreamQueue(Device& device, CUcontext context, const Module& module)
    : device_(device),
      context_(context),
      ownStream_(createStream()),
      stream_(ownStream_),
      launcher_(stream_, module),
      clock_(stream_) {}

void StreamQueue::launch(const abi::Launch& launch, Wave wave, KernelTimer timer) {
  enter(context_);
  const std::lock_guard lock(mutex_);
  if (!timer && wave == Wave::Only) return batcher_.add(recordOf(launch));
  batcher_.interrupt();
  if (timer) {
    launcher_.load(*launch.kernel);
    clock_.begin();
  }
  wave == Wave::Later ? launcher_.resume(recordOf(launch)) : launcher_.start(recordOf(launch));
  if (timer) clock_.end(std::move(timer));
}

void StreamQueue::upload(void* target, const void* source, size_t bytes) {
  catchUp();
  const bool isStaged = bytes <= kStagedBytes;
  if (isStaged) source = std::memcpy(stage(bytes), source, bytes);
  check(driver().cuMemcpyHtoDAsync(devicePointer(target), source, bytes, stream_), "copy to the GPU");
  if (!isStaged) synchronize();
}

void StreamQueue::download(void* target, const void* source, size_t bytes) {
  enter(context_);
  void* landing = bytes <= kStagedBytes ? stage(bytes) : target;
  downloadPinned(landing, source, bytes);
  if (landing != target) std::memcpy(target, landing, bytes);
}

void StreamQueue::downloadPinned(void* target, const void* source, size_t bytes) {
  catchUp();
  check(driver().cuMemcpyDtoHAsync(target, devicePointer(source), bytes, stream_), "copy from the GPU");
  synchronize();
  stagedBytes_ = 0;
}

void StreamQueue::copy(void* target, const void* source, const Rows& rows, Direction direction) {
  const bool goesIn = direction == Direction::ToDevice;
  const bool goesOut = direction == Direction::ToHost;
  const char* action = goesIn ? "copy to the GPU" : goesOut ? "copy from the GPU" : "copy within the GPU";
  catchUp();
  if (rows.count == 1) {
    if (goesIn)
      return check(driver().cuMemcpyHtoDAsync(devicePointer(target), source, rows.bytes, stream_), action);
    if (goesOut)
      return check(driver().cuMemcpyDtoHAsync(target, devicePointer(source), rows.bytes, stream_), action);
    return check(
        driver().cuMemcpyDtoDAsync(devicePointer(target), devicePointer(source), rows.bytes, stream_),
        action);
  }
  CUDA_MEMCPY2D shape{};
  shape.srcMemoryType = goesIn ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  shape.dstMemoryType = goesOut ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  shape.srcHost = source;
  shape.dstHost = target;
  shape.srcDevice = devicePointer(source);
  shape.srcPitch = rows.sourcePitch;
  shape.dstDevice = devicePointer(target);
  shape.dstPitch = rows.targetPitch;
  shape.WidthInBytes = rows.bytes;
  shape.Height = rows.count;
  check(driver().cuMemcpy2DAsync(&shape, stream_), action);
}

void StreamQueue::clear(void* target, size_t bytes) {
  catchUp();
  check(driver().cuMemsetD8Async(devicePointer(target), 0, bytes, stream_), "clear memory on the GPU");
}

void StreamQueue::follow(CommandQueue& other) {
  auto& leader = static_cast<StreamQueue&>(other);
  leader.catchUp();
  catchUp();
  order(leader.stream_, stream_);
}

void StreamQueue::joinStream(void* stream) {
  moveTo(stream != nullptr ? static_cast<CUstream>(stream) : CU_STREAM_LEGACY);
}

void StreamQueue::leaveStream() {
  // Any other may be destroyed. To stay on this one spares its next call two events.
  stream_ == CU_STREAM_LEGACY ? catchUp() : moveTo(ownStream_);
}

void StreamQueue::moveTo(CUstream stream) {
  if (stream == stream_) return;
  catchUp();
  order(stream_, stream);
  const std::lock_guard lock(mutex_);
  stream_ = stream;
  launcher_.setStream(stream);
  clock_.setStream(stream);
}

void StreamQueue::order(CUstream leader, CUstream follower) {
  if (leaderEvent_ == nullptr)
    check(driver().cuEventCreate(&leaderEvent_, CU_EVENT_DISABLE_TIMING), kOrdering);
  check(driver().cuEventRecord(leaderEvent_, leader), kOrdering);
  check(driver().cuStreamWaitEvent(follower, leaderEvent_, CU_EVENT_WAIT_DEFAULT), kOrdering);
}

void* StreamQueue::share() {
  catchUp();
  return stream_;
}

void StreamQueue::finish() {
  catchUp();
  synchronize();
  const std::lock_guard lock(mutex_);
  clock_.collect();
}

bool StreamQueue::poll() {
  catchUp();
  return isIdle();
}

void StreamQueue::startDelayedWork() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !batcher_.hasStalled()) return;
  enter(context_);
  if (isIdle()) batcher_.interrupt();
}

void StreamQueue::catchUp() {
  enter(context_);
  const std::lock_guard lock(mutex_);
  batcher_.interrupt();
}

std::byte* StreamQueue::stage(size_t bytes) {
  if (staging_ == nullptr) staging_ = static_cast<std::byte*>(device_.allocateMapped(kStagingBytes));
  if (stagedBytes_ + bytes > kStagingBytes) {
    synchronize();
    stagedBytes_ = 0;
  }
  return staging_ + std::exchange(stagedBytes_, stagedBytes_ + roundUp(bytes, kStagingAlignment));
}

void StreamQueue::synchronize() const {
  check(driver().cuStreamSynchronize(stream_), "finish the GPU's work");
}

bool StreamQueue::isIdle() const {
  const CUresult result = driver().cuStreamQuery(stream_);
  if (result != CUDA_ERROR_NOT_READY) check(result, "finish the GPU's work");
  return result == CUDA_SUCCESS;
}

}  // namespace toy::cuda

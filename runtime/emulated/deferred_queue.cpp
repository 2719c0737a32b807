#include "runtime/emulated/deferred_queue.h"

#include <cstring>
#include <utility>
#include <vector>

#include "runtime/device/events.h"
#include "runtime/emulated/grid.h"
#include "runtime/process/failure.h"

namespace toy {
namespace {

constexpr size_t kMaxOperations = 256;

std::vector<std::byte> copyOf(const void* data, size_t bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  return {first, first + bytes};
}

}  // namespace

void DeferredQueue::launch(const abi::Launch& launch, Wave wave, KernelTimer timer) {
  std::vector<std::byte> parameters = copyOf(launch.parameters, launch.parameterBytes);
  if (wave != Wave::Later) ++launchCount_;
  reinterpret_cast<abi::KernelHeader*>(parameters.data())->tag += launchCount_ % 2;
  push([launch = launch, parameters = std::move(parameters), timer = std::move(timer)]() mutable {
    launch.parameters = parameters.data();
    const double start = timer ? secondsNow() : 0;
    runGrid(launch);
    if (timer) timer(start, secondsNow() - start);
  });
}

void DeferredQueue::upload(void* target, const void* source, size_t bytes) {
  if (bytes <= kStagedBytes)
    return push([target, data = copyOf(source, bytes)] { std::memcpy(target, data.data(), data.size()); });
  push([=] { std::memcpy(target, source, bytes); });
  finish();
}

void DeferredQueue::download(void* target, const void* source, size_t bytes) {
  push([=] { std::memcpy(target, source, bytes); });
  finish();
}

void DeferredQueue::downloadPinned(void* /*target*/, const void* /*source*/, size_t /*bytes*/) {
  abortProgram("internal: the emulated device pins no memory");
}

void DeferredQueue::copy(void* target, const void* source, const Rows& rows, Direction /*direction*/) {
  push([=] {
    for (size_t row = 0; row < rows.count; ++row) {
      std::memcpy(static_cast<std::byte*>(target) + (row * rows.targetPitch),
                  static_cast<const std::byte*>(source) + (row * rows.sourcePitch), rows.bytes);
    }
  });
}

void DeferredQueue::clear(void* target, size_t bytes) {
  push([=] { std::memset(target, 0, bytes); });
}

void DeferredQueue::follow(CommandQueue& other) {
  auto& leader = static_cast<DeferredQueue&>(other);
  push([&leader, count = leader.pushedCount()] { leader.runUntil(count); });
}

void* DeferredQueue::share() {
  finish();
  return nullptr;
}

void DeferredQueue::finish() {
  const uint64_t count = pushedCount();
  const std::lock_guard lock(engine_);
  runUntil(count);
}

bool DeferredQueue::poll() {
  finish();
  return true;
}

void DeferredQueue::push(std::function<void()> operation) {
  std::unique_lock lock(mutex_);
  operations_.push_back(std::move(operation));
  if (operations_.size() < kMaxOperations) return;
  lock.unlock();
  finish();
}

uint64_t DeferredQueue::pushedCount() {
  const std::lock_guard lock(mutex_);
  return startedCount_ + operations_.size();
}

void DeferredQueue::runUntil(uint64_t count) {
  std::unique_lock lock(mutex_);
  while (startedCount_ < count) {
    const std::function<void()> operation = std::move(operations_.front());
    operations_.pop_front();
    ++startedCount_;
    lock.unlock();
    operation();
    lock.lock();
  }
}

}  // namespace toy

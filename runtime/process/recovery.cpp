#include "runtime/process/recovery.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/process/threads.h"
#include "runtime/services.h"
#include "runtime/text/output.h"

namespace toy {
namespace {

struct GpuTurns {
  std::mutex mutex;
  std::condition_variable ended;
  bool isTaken = false;
  /// Where the last call that had the turn may have left kernels running.
  Stream* unfinished = nullptr;
};

struct Activity {
  std::atomic<int64_t> runningCalls = 0;
  std::atomic<uint64_t> begunCalls = 0;
  std::atomic<int32_t> sleepers = 0;
  std::mutex mutex;
  std::condition_variable_any resumed;
};

using ObjectSite = std::pair<uint64_t, int32_t>;
thread_local constinit std::array<ObjectSite, 16> recentObjects{};
thread_local constinit size_t objectCount = 0;

}  // namespace

Recovery::Recovery(Recovery* enclosing) : outermost_(enclosing != nullptr ? enclosing->outermost_ : *this) {
  auto& activity = immortal<Activity>();
  ++activity.runningCalls;
  ++activity.begunCalls;
  if (activity.sleepers == 0) return;
  const std::lock_guard lock(activity.mutex);
  activity.resumed.notify_all();
}

void Recovery::record(toy_status status, std::string message) {
  const std::lock_guard lock(mutex_);
  if (status_ != TOY_OK) return;
  status_ = status;
  message_ = std::move(message);
}

void Recovery::waitForGpus() {
  const std::lock_guard own(outermost_.mutex_);
  if (holdsGpus()) return;
  auto& turns = immortal<GpuTurns>();
  std::unique_lock lock(turns.mutex);
  turns.ended.wait(lock, [&] { return !turns.isTaken; });
  turns.isTaken = true;
  outermost_.holdsGpus_ = true;
  Stream* unfinished = std::exchange(turns.unfinished, nullptr);
  lock.unlock();
  if (unfinished != nullptr && unfinished != streamInUse()) unfinished->wait();
}

toy_status Recovery::end(std::string& message) {
  for (int32_t locale = 1; locale <= lastOpenLocale(); ++locale) {
    Gpu* gpu = gpuIfOpen(locale);
    if (gpu == nullptr) continue;
    if (hasFailed() && holdsGpus()) runUntilFailure([&] { gpu->recover(); });
    gpu->device().leaveThread();
  }
  if (&outermost_ == this && holdsGpus_.exchange(false)) {
    auto& turns = immortal<GpuTurns>();
    const std::lock_guard lock(turns.mutex);
    turns.isTaken = false;
    turns.unfinished = hasFailed() ? nullptr : streamInUse();
    turns.ended.notify_one();
  }
  --immortal<Activity>().runningCalls;
  if (status_ != TOY_OK) message = message_;
  return status_;
}

// NOLINTNEXTLINE(readability-identifier-naming): a C symbol
extern "C" bool toy_is_library() { return isLibrary; }

void abandonCall() {
  while (currentTask.openGroup != nullptr) joinGroup(currentTask.openGroup);
  throw Abandoned();
}

void cleanUpAfterAbandoning() {
  dropFailureClaim();
  discardUnfinishedOutput();
  leaveAllMonitors();
  const Address frame = addressOf(__builtin_frame_address(0));
  const Span stack = stackAround(frame);
  if (stack.isEmpty()) return;
  forgetDomainWatches(stack.begin, frame);
  forgetViews(stack.begin, frame);
}

void restWhileIdle(const std::stop_token& stop) {
  constexpr int kPatience = 100;
  constexpr std::chrono::milliseconds kRest(250);
  thread_local constinit uint64_t seenCalls = 0;
  thread_local constinit int idleLooks = 0;
  auto& activity = immortal<Activity>();
  const auto isActive = [&] { return activity.runningCalls != 0 || activity.begunCalls != seenCalls; };
  idleLooks = isActive() ? 0 : std::min(idleLooks + 1, kPatience);
  seenCalls = activity.begunCalls;
  if (idleLooks < kPatience) return;
  std::unique_lock lock(activity.mutex);
  ++activity.sleepers;
  activity.resumed.wait_for(lock, stop, kRest, isActive);
  --activity.sleepers;
}

void noteObjectSite(uint64_t reference, int32_t site) {
  recentObjects[objectCount++ % recentObjects.size()] = {reference, site};
}

int32_t siteOfObject(uint64_t reference) {
  for (size_t age = 1; age <= std::min(objectCount, recentObjects.size()); ++age) {
    const auto [made, site] = recentObjects[(objectCount - age) % recentObjects.size()];
    if (made == reference) return site;
  }
  return kNoSite;
}

}  // namespace toy

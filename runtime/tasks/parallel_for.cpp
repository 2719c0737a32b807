#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <span>
#include <thread>
#include <utility>

#include "runtime/process/processors.h"
#include "runtime/process/recovery.h"
#include "runtime/process/signals.h"
#include "runtime/profile/call_stack.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"
#include "runtime/tasks/thread_team.h"

namespace toy {
namespace {

constinit int32_t loopTaskLimit = 0;

/// Whether each chunk before the one that this thread runs has ended.
thread_local constinit std::span<const std::atomic<bool>> earlierChunks;

/// Chapel's variable may also be `MAX_PHYSICAL` or `MAX_LOGICAL`, which leave the choice to the runtime.
int32_t chooseThreadCount() {
  int32_t count = 0;
  if (const char* text = std::getenv("CHPL_RT_NUM_THREADS_PER_LOCALE"))
    std::from_chars(text, text + std::strlen(text), count);
  if (count > 0) return count;
  count = omp_get_max_threads();
  // More threads than a quota pays for would spin it away while they wait for each other.
  return std::getenv("OMP_NUM_THREADS") != nullptr ? count : std::min(count, cpuQuota("/").value_or(count));
}

}  // namespace

void awaitEarlierChunks() {
  if (currentTask.locale == abi::kHostLocale) return;
  // One of them may be waiting for this one.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  for (const std::atomic<bool>& hasEnded : earlierChunks) {
    while (!hasEnded && std::chrono::steady_clock::now() < deadline) {
      abandonIfFailed();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

void limitLoopTasks(int32_t count) { loopTaskLimit = count; }

int32_t toy_loop_task_limit() { return loopTaskLimit; }

int32_t toy_cpu_count() {
  static const int32_t kCount = std::min(chooseThreadCount(), abi::kMaxChunks);
  return kCount;
}

int32_t abi::toy_chunk_count(int64_t iterations, int64_t grain) {
  if (currentTask.isInParallelLoop || currentTask.isSerial) return 1;
  const int32_t most = loopTaskLimit > 0 ? std::min(loopTaskLimit, abi::kMaxChunks) : toy_cpu_count();
  return static_cast<int32_t>(std::clamp<int64_t>(iterations / std::max<int64_t>(grain, 1), 1, most));
}

void abi::toy_parallel_for(int64_t iterations, int32_t chunks, void (*body)(void*, int64_t, int64_t, int32_t),
                           void* context) {
  if (chunks <= 1) return body(context, 0, iterations, 0);
  // Each thread has its own streams, so a chunk starts and ends at a wait, as a task does.
  toy_wait();
  TaskContext inherited = currentTask;
  inherited.isInParallelLoop = true;
  inherited.openGroup = nullptr;
  inherited.origin = originForTask();
  const auto boundary = [&](int64_t chunk) {
    return (iterations / chunks * chunk) + std::min(chunk, iterations % chunks);
  };
  // All cores or, if tasks keep them busy, one: libgomp ends the threads that a smaller team leaves out.
  const int threads = activeThreadCount() > toy_cpu_count() ? 1 : toy_cpu_count();
  addActiveThreads(threads);
  std::array<std::atomic<bool>, kMaxChunks> hasEnded{};
  runOnTeam(threads, [&](int member, int teamSize) {
    handleFaultsOnThisThread();
    const TaskContext own = std::exchange(currentTask, inherited);
    // The first member is this thread, which has those calls on its stack.
    if (member == 0) currentTask.origin = own.origin;
    runUntilFailure([&] {
      for (int32_t chunk = member; chunk < chunks; chunk += teamSize) {
        earlierChunks = std::span(hasEnded).first(chunk);
        body(context, boundary(chunk), boundary(chunk + 1), chunk);
        hasEnded[chunk].store(true, std::memory_order_relaxed);
      }
      toy_wait();
    });
    earlierChunks = {};
    currentTask = own;
  });
  addActiveThreads(-threads);
  abandonIfFailed();
}

}  // namespace toy

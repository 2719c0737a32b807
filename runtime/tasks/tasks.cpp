#include "runtime/tasks/tasks.h"

#include <sys/prctl.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/nodes/shared_stack.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/process/signals.h"
#include "runtime/profile/call_stack.h"
#include "runtime/services.h"
#include "runtime/tasks/thread_team.h"

namespace toy {

struct abi::TaskGroup {
  bool isSync = false;
  TaskGroup* enclosingSync = nullptr;
  TaskGroup* enclosingOpen = nullptr;
  void* errorSink = nullptr;
  // Guarded by the scheduler's mutex.
  int64_t running = 0;
  bool isAwaited = false;
  std::condition_variable finished;
};

namespace {

struct Task {
  abi::TaskGroup* group;
  void (*body)(void*);
  std::vector<std::byte> context;
  TaskContext inherited;
};

std::atomic<int64_t> blockedThreads = 0;

/// Since 6.17, Linux sizes a process's table of sleeping threads by its cores, and each wake searches one
/// slot. An older kernel has one large table, and refuses this.
void makeRoomForManySleepers() {
  constexpr int kFutexHash = 78;
  constexpr unsigned long kSetSlots = 1;
  constexpr unsigned long kSlots = 16384;
  static std::once_flag once;
  std::call_once(once, [] { prctl(kFutexHash, kSetSlots, kSlots, 0UL, 0UL); });
}

/// Tasks may wait for each other, so each has a thread to itself, which is kept for later ones. Past a limit,
/// new tasks queue until one that runs ends, yields or waits for a group, or until the queue has stalled.
class Scheduler {
 public:
  void start(Task task) {
    std::unique_lock lock(mutex_);
    if (task.group == nullptr) task.group = &programGroup_;
    if (task.group->running++ == 0 && standsForOwner(*task.group)) ++owners_;
    ++activeThreads;
    queue_.push_back(std::move(task));
    ready_.notify_one();
    if (threads_ < kEagerThreads) {
      addThreadIfNeeded(lock);
    } else if (hasBacklog() && !std::exchange(isSupervised_, true)) {
      startThread(lock, [this] { supervise(); });
    }
  }

  /// A null group is the program's.
  void join(abi::TaskGroup* group) {
    if (group == nullptr) group = &programGroup_;
    std::unique_lock lock(mutex_);
    if (group->running == 0) return;
    addThreadIfNeeded(lock);
    if (standsForOwner(*group)) --owners_;
    group->isAwaited = true;
    --activeThreads;
    const Blocked blocked;
    group->finished.wait(lock, [&] { return !group->isAwaited; });
  }

  bool isRunning(const abi::TaskGroup& group) {
    const std::lock_guard lock(mutex_);
    return group.running != 0;
  }

  int64_t runningTasks() {
    const std::lock_guard lock(mutex_);
    return activeThreads - owners_;
  }

  void yield() {
    std::unique_lock lock(mutex_);
    addThreadIfNeeded(lock);
  }

 private:
  static constexpr size_t kEagerThreads = 512;

  /// The tasks of a `coforall` or `cobegin` count in place of the one that starts them, which is active until
  /// it waits for them.
  bool standsForOwner(const abi::TaskGroup& group) const {
    return !group.isSync && !group.isAwaited && &group != &programGroup_;
  }

  bool hasBacklog() const { return queue_.size() > freeThreads_; }

  /// Keeps the lock, unless it ends the program.
  template <typename Body>
  void startThread(std::unique_lock<std::mutex>& lock, Body body) {
    try {
      std::thread(body).detach();
    } catch (const std::system_error& error) {
      const std::string message = "cannot run more than " + std::to_string(threads_) + " tasks at once: ";
      lock.unlock();
      fail(kNoSite, message + error.what());
    }
  }

  void addThreadIfNeeded(std::unique_lock<std::mutex>& lock) {
    if (!hasBacklog()) return;
    startThread(lock, [this] { runOnSharedStack([this] { work(); }); });
    ++threads_;
    ++freeThreads_;
  }

  /// Replaces the threads that are blocked whenever no task has started for a while. To replace each at once
  /// would give a thread to every one of a million tasks that only take turns at a lock. For the same reason,
  /// the wait grows with the number of threads.
  void supervise() {
    makeRoomForManySleepers();
    std::unique_lock lock(mutex_);
    while (hasBacklog()) {
      const uint64_t started = startedTasks_;
      const auto patience = std::chrono::microseconds(4 * threads_);
      lock.unlock();
      std::this_thread::sleep_for(patience);
      lock.lock();
      if (startedTasks_ != started) continue;
      while (hasBacklog() && threads_ < kEagerThreads + static_cast<size_t>(blockedThreads))
        addThreadIfNeeded(lock);
    }
    isSupervised_ = false;
  }

  [[noreturn]] void work() {
    handleFaultsOnThisThread();
    std::unique_lock lock(mutex_);
    for (;;) {
      ready_.wait(lock, [&] { return !queue_.empty(); });
      // In a backlog the newest goes first, so that a task that waits for its children needs one more thread,
      // not one for each of its siblings.
      const auto next = hasBacklog() ? queue_.end() - 1 : queue_.begin();
      Task task = std::move(*next);
      queue_.erase(next);
      --freeThreads_;
      ++startedTasks_;
      lock.unlock();
      currentTask = task.inherited;
      runUntilFailure([&] {
        task.body(task.context.data());
        abi::toy_wait();
      });
      currentTask = {};
      lock.lock();
      ++freeThreads_;
      if (--task.group->running == 0 && standsForOwner(*task.group)) --owners_;
      // The last task of a group passes its place among the active threads to the one that waits for it.
      if (task.group->running == 0 && std::exchange(task.group->isAwaited, false)) {
        task.group->finished.notify_one();
      } else {
        --activeThreads;
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<Task> queue_;
  size_t threads_ = 0;
  size_t freeThreads_ = 0;
  uint64_t startedTasks_ = 0;
  /// The active threads that running tasks stand for.
  int64_t owners_ = 0;
  bool isSupervised_ = false;
  abi::TaskGroup programGroup_;
};

}  // namespace

Blocked::Blocked() { ++blockedThreads; }

Blocked::~Blocked() { --blockedThreads; }

int64_t activeThreadCount() { return activeThreads; }

void addActiveThreads(int64_t count) { activeThreads += count; }

void joinGroup(abi::TaskGroup* group) {
  immortal<Scheduler>().join(group);
  if (group->isSync) currentTask.syncGroup = group->enclosingSync;
  currentTask.openGroup = group->enclosingOpen;
  delete group;
}

bool hasRunningTasks(const abi::TaskGroup* group) { return immortal<Scheduler>().isRunning(*group); }

void forgetThreads() {
  new (&immortal<Scheduler>()) Scheduler;
  hasLostTeam = true;
}

void waitForAllTasks() {
  abi::toy_wait();
  immortal<Scheduler>().join(nullptr);
}

int32_t abi::toy_here() { return currentTask.locale; }

int32_t abi::toy_enter_locale(int32_t locale) {
  return std::exchange(currentTask.locale, deviceOfLocale(locale));
}

abi::TaskGroup* abi::toy_begin_group(bool isSync) {
  auto* group = new TaskGroup;
  group->isSync = isSync;
  group->enclosingOpen = std::exchange(currentTask.openGroup, group);
  if (isSync) group->enclosingSync = std::exchange(currentTask.syncGroup, group);
  return group;
}

void abi::toy_end_group(TaskGroup* group) {
  toy_wait();
  joinGroup(group);
  abandonIfFailed();
}

void* abi::toy_error_sink() {
  return currentTask.syncGroup != nullptr ? currentTask.syncGroup->errorSink : nullptr;
}

void abi::toy_set_error_sink(TaskGroup* group, void* sink) { group->errorSink = sink; }

bool abi::toy_set_serial(bool isSerial) { return std::exchange(currentTask.isSerial, isSerial); }

void abi::toy_spawn(TaskGroup* group, void (*body)(void*), const void* context, int64_t contextBytes) {
  toy_wait();
  const auto* bytes = static_cast<const std::byte*>(context);
  if (currentTask.isSerial) return body(std::vector(bytes, bytes + contextBytes).data());
  immortal<Scheduler>().start({.group = group != nullptr ? group : currentTask.syncGroup,
                               .body = body,
                               .context = {bytes, bytes + contextBytes},
                               .inherited = {.locale = currentTask.locale,
                                             .syncGroup = currentTask.syncGroup,
                                             .recovery = currentTask.recovery,
                                             .origin = originForTask()}});
}

int64_t toy_running_tasks() { return immortal<Scheduler>().runningTasks() - (nodeCount > 1 ? 1 : 0); }

void toy_yield() {
  abi::toy_wait();
  abandonIfFailed();
  immortal<Scheduler>().yield();
  std::this_thread::yield();
}

}  // namespace toy

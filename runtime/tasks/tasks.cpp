#include "runtime/tasks/tasks.h"

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/process/program.h"
#include "runtime/process/signals.h"
#include "runtime/services.h"

namespace toy {

struct abi::TaskGroup {
  bool isSync = false;
  TaskGroup* enclosingSync = nullptr;
  /// Guarded by the scheduler's mutex, as is `finished`.
  int64_t running = 0;
  std::condition_variable finished;
};

namespace {

struct Task {
  abi::TaskGroup* group;
  void (*body)(void*);
  std::vector<std::byte> context;
  TaskContext inherited;
};

std::atomic<int64_t> liveTasks;

/// Tasks may wait for each other, so each has a thread to itself. Threads are kept for later tasks.
class Scheduler {
 public:
  void start(Task task) {
    std::unique_lock lock(mutex_);
    if (task.group == nullptr) task.group = &programGroup_;
    ++task.group->running;
    ++liveTasks;
    queue_.push_back(std::move(task));
    if (freeThreads_ >= queue_.size()) return ready_.notify_one();
    ++freeThreads_;
    lock.unlock();
    try {
      std::thread([this] { work(); }).detach();
    } catch (const std::system_error& error) {
      fail(kNoSite, "cannot start task " + std::to_string(liveTasks) + ": " + error.what());
    }
  }

  /// A null group is the program's.
  void join(abi::TaskGroup* group) {
    if (group == nullptr) group = &programGroup_;
    std::unique_lock lock(mutex_);
    group->finished.wait(lock, [&] { return group->running == 0; });
  }

 private:
  [[noreturn]] void work() {
    handleFaultsOnThisThread();
    std::unique_lock lock(mutex_);
    for (;;) {
      ready_.wait(lock, [&] { return !queue_.empty(); });
      Task task = std::move(queue_.front());
      queue_.pop_front();
      --freeThreads_;
      lock.unlock();
      currentTask = task.inherited;
      task.body(task.context.data());
      abi::toy_wait();
      lock.lock();
      ++freeThreads_;
      --liveTasks;
      if (--task.group->running == 0) task.group->finished.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<Task> queue_;
  size_t freeThreads_ = 0;
  abi::TaskGroup programGroup_;
};

}  // namespace

bool isOnlyThread() { return liveTasks == 0 && !currentTask.isInParallelLoop; }

void waitForAllTasks() {
  abi::toy_wait();
  immortal<Scheduler>().join(nullptr);
}

int32_t abi::toy_here() { return currentTask.locale; }

int32_t abi::toy_enter_locale(int32_t locale) { return std::exchange(currentTask.locale, locale); }

abi::TaskGroup* abi::toy_begin_group(bool isSync) {
  auto* group = new TaskGroup;
  group->isSync = isSync;
  if (isSync) group->enclosingSync = std::exchange(currentTask.syncGroup, group);
  return group;
}

void abi::toy_end_group(TaskGroup* group) {
  toy_wait();
  immortal<Scheduler>().join(group);
  if (group->isSync) currentTask.syncGroup = group->enclosingSync;
  delete group;
}

void abi::toy_spawn(TaskGroup* group, void (*body)(void*), const void* context, int64_t contextBytes) {
  toy_wait();
  const auto* bytes = static_cast<const std::byte*>(context);
  immortal<Scheduler>().start(
      {.group = group != nullptr ? group : currentTask.syncGroup,
       .body = body,
       .context = {bytes, bytes + contextBytes},
       .inherited = {.locale = currentTask.locale, .syncGroup = currentTask.syncGroup}});
}

void toy_yield() {
  abi::toy_wait();
  std::this_thread::yield();
}

}  // namespace toy

#pragma once

#include <atomic>
#include <vector>

#include "runtime/abi.h"
#include "runtime/process/program.h"

namespace toy {

class Recovery;

/// What a task, or a chunk of a parallel loop, inherits from the code that starts it.
struct TaskContext {
  int32_t locale = abi::kHostLocale;
  /// Of the innermost `sync` statement, or null.
  abi::TaskGroup* syncGroup = nullptr;
  bool isInParallelLoop = false;
  /// Inside a `serial` statement.
  bool isSerial = false;
  /// In a library: of the call that the task serves.
  Recovery* recovery = nullptr;
  /// The calls that started it, from `originForTask`.
  const std::vector<uintptr_t>* origin = nullptr;
  /// The innermost of the groups that this thread has begun and not ended. It is not inherited.
  abi::TaskGroup* openGroup = nullptr;
};

inline thread_local constinit TaskContext currentTask;

/// Before the program starts. 0 is no limit.
void limitLoopTasks(int32_t count);

/// Before a failure is reported. A GPU reports that of the lowest iteration, so where the CPU stands in for
/// one, a chunk of a loop lets those before it fail first.
void awaitEarlierChunks();

/// Threads that run the program's code, or are about to: not those that wait for a group.
inline constinit std::atomic<int64_t> activeThreads = 1;

/// At least as many as run the program's code now.
int64_t activeThreadCount();
void addActiveThreads(int64_t count);

/// True if no other thread is running the program's code, so that none can start to until this one returns.
inline bool isOnlyThread() { return activeThreads == 1 && !isLibrary; }

/// Marks a time in which this thread does nothing but wait, so that queued tasks get threads of their own.
class Blocked {
 public:
  Blocked();
  ~Blocked();
  Blocked(const Blocked&) = delete;
  Blocked& operator=(const Blocked&) = delete;
};

/// As `toy_end_group`, but waits for no kernel of this task's, and reports no failure.
void joinGroup(abi::TaskGroup* group);
bool hasRunningTasks(const abi::TaskGroup* group);
/// In the child of a `fork`, which has none of its parent's other threads.
void forgetThreads();

/// Waits for the tasks that no `sync` statement encloses.
void waitForAllTasks();

}  // namespace toy

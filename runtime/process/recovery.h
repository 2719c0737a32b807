#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>

#include "runtime/embedding/include/toyc.h"
#include "runtime/tasks/tasks.h"

/// In a library, a failure ends the call that met it, and not the process.
namespace toy {

/// Unwinds a thread of a call that has failed, through the program's frames, which release nothing.
struct Abandoned {};

/// What the tasks of one call share.
class Recovery {
 public:
  /// `enclosing` is the call that called the C which makes this one, or null.
  explicit Recovery(Recovery* enclosing);
  Recovery(const Recovery&) = delete;
  Recovery& operator=(const Recovery&) = delete;

  /// True for the one thread that is to describe the failure.
  bool claim() { return !hasFailed_.exchange(true); }
  bool hasFailed() const { return hasFailed_; }
  /// Only the first counts.
  void record(toy_status status, std::string message);

  /// One call at a time uses a library's GPUs, since a kernel that fails cancels all others.
  void takeGpus() {
    if (!holdsGpus()) waitForGpus();
  }
  bool holdsGpus() const { return outermost_.holdsGpus_; }

  /// Once the call's tasks are over. Its kernels need not be, unless one may fail.
  toy_status end(std::string& message);

 private:
  void waitForGpus();

  Recovery& outermost_;
  std::atomic<bool> hasFailed_ = false;
  std::atomic<bool> holdsGpus_ = false;
  std::mutex mutex_;
  toy_status status_ = TOY_OK;
  std::string message_;
};

/// Waits for the tasks that use this thread's frames, and throws `Abandoned`.
[[noreturn]] void abandonCall();

/// For a task that waits: what it waits for may never come.
inline void abandonIfFailed() {
  if (currentTask.recovery != nullptr && currentTask.recovery->hasFailed()) abandonCall();
}

/// Lets go of what the frames below the caller's held.
void cleanUpAfterAbandoning();

/// Runs a task, or a part of one, up to its end or its call's failure.
template <typename Work>
void runUntilFailure(Work work) {
  try {
    work();
  } catch (const Abandoned&) {
    cleanUpAfterAbandoning();
  }
}

/// For a thread that polls on behalf of calls: sleeps longer once the library has had none for a while.
void restWhileIdle(const std::stop_token& stop);

/// An error does not know where it was thrown, so a thread remembers where it made its last few objects.
void noteObjectSite(uint64_t reference, int32_t site);
int32_t siteOfObject(uint64_t reference);

// What `cleanUpAfterAbandoning` asks of other parts of the runtime.

void leaveAllMonitors();
void forgetDomainWatches(uintptr_t begin, uintptr_t end);
void forgetViews(uintptr_t begin, uintptr_t end);

}  // namespace toy

// The monitor behind sync variables and `parSafe` collections. Its state is outside the shared heap, whose
// pages may be protected while a task waits.

#include <condition_variable>
#include <mutex>

#include "runtime/abi.h"

namespace toy {
namespace {

struct Monitor {
  std::recursive_mutex mutex;
  std::condition_variable_any changed;
};

/// Never destroyed: tasks may still be waiting when the program exits.
Monitor& monitor() {
  static auto* const kMonitor = new Monitor;
  return *kMonitor;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

void toy_monitor_enter() {
  abi::toy_wait();
  monitor().mutex.lock();
}

void toy_monitor_leave() {
  monitor().mutex.unlock();
  monitor().changed.notify_all();
}

/// Leaves the monitor until some other task has been in it.
void toy_monitor_wait() { monitor().changed.wait(monitor().mutex); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy

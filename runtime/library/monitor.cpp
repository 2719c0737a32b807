// The monitors behind sync variables, barriers and `parSafe` collections. Each is named by the address of
// what it guards, and exists only while a task uses it. None is in the shared heap, whose pages may be
// protected while a task waits.

#include "runtime/library/monitor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/abi.h"
#include "runtime/memory/region.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/homes.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

struct Monitor {
  uint64_t address = 0;
  /// Tasks that are inside or waiting. With none, the monitor may serve another address.
  int64_t users = 0;
  std::thread::id owner;
  /// How many times the owner has entered.
  int64_t depth = 0;
  /// How often it has been left, for tasks that spin without the bucket's mutex.
  std::atomic<uint64_t> turns = 0;
  std::condition_variable vacated;
  std::array<std::condition_variable, 2> conditions;
};

/// Its mutex guards its monitors, and is never held while the program's code runs.
struct alignas(64) Bucket {
  std::mutex mutex;
  std::list<Monitor> monitors;
};

constexpr unsigned kBucketBits = 10;
using Buckets = std::array<Bucket, 1U << kBucketBits>;

/// One operation on the monitor of an address.
class Visit {
 public:
  explicit Visit(uint64_t address)
      : bucket_(bucketOf(address)), lock_(bucket_.mutex), monitor_(findMonitor(address)) {}

  void enter() {
    ++monitor_.users;
    if (monitor_.owner != std::this_thread::get_id()) occupy();
    ++monitor_.depth;
  }

  void leave() {
    --monitor_.users;
    if (--monitor_.depth > 0) return;
    monitor_.turns.store(monitor_.turns + 1, std::memory_order_relaxed);
    vacate();
  }

  void wait(bool condition) {
    const int64_t depth = monitor_.depth;
    vacate();
    if (!seesTurnEnd()) sleep(monitor_.conditions[condition ? 1 : 0]);
    occupy();
    monitor_.depth = depth;
  }

  void wake(bool condition, bool wakesAll) {
    std::condition_variable& waiters = monitor_.conditions[condition ? 1 : 0];
    wakesAll ? waiters.notify_all() : waiters.notify_one();
  }

 private:
  static Bucket& bucketOf(uint64_t address) {
    return immortal<Buckets>()[address * 0x9e37'79b9'7f4a'7c15 >> (64 - kBucketBits)];
  }

  /// In a library, the task that would wake this one may have failed.
  void sleep(std::condition_variable& condition) {
    constexpr std::chrono::milliseconds kPatience(50);
    const Blocked blocked;
    const Recovery* recovery = currentTask.recovery;
    if (recovery == nullptr) return condition.wait(lock_);
    condition.wait_for(lock_, kPatience);
    if (!recovery->hasFailed()) return;
    --monitor_.users;
    lock_.unlock();
    abandonCall();
  }

  Monitor& findMonitor(uint64_t address) {
    std::list<Monitor>& monitors = bucket_.monitors;
    auto found = std::ranges::find(monitors, address, &Monitor::address);
    if (found == monitors.end()) found = std::ranges::find(monitors, 0, &Monitor::users);
    Monitor& monitor = found != monitors.end() ? *found : monitors.emplace_back();
    monitor.address = address;
    return monitor;
  }

  /// Spins for less time than sleeping and waking would take, unless another task leaves the monitor first.
  bool seesTurnEnd() {
    constexpr int kSpins = 100;
    const uint64_t turns = monitor_.turns;
    lock_.unlock();
    for (int spin = 0; spin < kSpins && monitor_.turns == turns; ++spin) __builtin_ia32_pause();
    lock_.lock();
    return monitor_.turns != turns;
  }

  void occupy() {
    while (monitor_.owner != std::thread::id()) {
      if (seesTurnEnd() || monitor_.owner == std::thread::id()) continue;
      sleep(monitor_.vacated);
    }
    monitor_.owner = std::this_thread::get_id();
  }

  void vacate() {
    monitor_.owner = {};
    monitor_.depth = 0;
    monitor_.vacated.notify_one();
  }

  Bucket& bucket_;
  std::unique_lock<std::mutex> lock_;
  Monitor& monitor_;
};

template <typename Work>
void atHome(uint64_t address, Work work) {
  const Address place = withoutClass(address);
  runOn(isFar(place) ? nodeOfLocale(homeOf(place).locale) : thisNode, work);
}

}  // namespace

void leaveAllMonitors() {
  for (Bucket& bucket : immortal<Buckets>()) {
    const std::lock_guard lock(bucket.mutex);
    for (Monitor& monitor : bucket.monitors) {
      if (monitor.owner != std::this_thread::get_id()) continue;
      monitor.users -= std::exchange(monitor.depth, 0);
      monitor.owner = {};
      monitor.vacated.notify_one();
    }
  }
}

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

void toy_monitor_enter(uint64_t address) {
  abi::toy_wait();
  atHome(address, [=] { Visit(address).enter(); });
}

void toy_monitor_leave(uint64_t address) {
  atHome(address, [=] { Visit(address).leave(); });
}

/// Leaves the monitor until a task wakes those that wait for this one of its two conditions, or by chance
/// sooner.
void toy_monitor_wait(uint64_t address, bool condition) {
  atHome(address, [=] { Visit(address).wait(condition); });
}

void toy_monitor_leave_and_wake(uint64_t address, bool condition, bool wakesAll) {
  atHome(address, [=] {
    Visit visit(address);
    visit.leave();
    visit.wake(condition, wakesAll);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy

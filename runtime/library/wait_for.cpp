// An atomic's `waitFor`. Writing an atomic wakes nobody, so waiting is polling: one of the waiting tasks
// polls for all of them, while the others sleep.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/abi.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/homes.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

struct Wanted {
  void* place;
  int64_t bytes;
  uint64_t bits;
  uint64_t mask;
  const Recovery* recovery = currentTask.recovery;

  template <typename Word>
  uint64_t load() const {
    return std::atomic_ref(*static_cast<Word*>(place)).load();
  }

  bool isInVain() const { return recovery != nullptr && recovery->hasFailed(); }

  bool isThere() const {
    const uint64_t narrow = bytes == 1 ? load<uint8_t>() : bytes == 2 ? load<uint16_t>() : 0;
    const uint64_t wide = bytes == 4 ? load<uint32_t>() : bytes == 8 ? load<uint64_t>() : 0;
    return (((narrow | wide) ^ bits) & mask) == 0;
  }
};

class Poller {
 public:
  void wait(const Wanted& wanted) {
    const Blocked blocked;
    Waiter self{.wanted = wanted};
    std::unique_lock lock(mutex_);
    arrivals_.push_back(&self);
    if (polling_ == nullptr) polling_ = &self;
    self.woken.wait(lock, [&] { return self.isDone || polling_ == &self; });
    if (self.isDone) return;
    for (int idlePasses = 0; !self.isDone;) {
      idlePasses = poll(lock, idlePasses >= kEagerPasses) ? 0 : std::min(idlePasses + 1, kEagerPasses);
    }
    admitArrivals();
    polling_ = watched_.empty() ? nullptr : watched_.back();
    if (polling_ != nullptr) polling_->woken.notify_one();
  }

 private:
  static constexpr int kEagerPasses = 1000;
  static constexpr std::chrono::microseconds kRest{50};

  struct Waiter {
    Wanted wanted;
    bool isDone = false;
    std::condition_variable woken;
  };

  void admitArrivals() {
    watched_.insert(watched_.end(), arrivals_.begin(), arrivals_.end());
    arrivals_.clear();
  }

  /// Looks once at every place, and returns whether a wait ended.
  bool poll(std::unique_lock<std::mutex>& lock, bool rests) {
    admitArrivals();
    lock.unlock();
    rests ? std::this_thread::sleep_for(kRest) : std::this_thread::yield();
    const size_t ended = std::erase_if(watched_, [&](Waiter* waiter) {
      if (!waiter->wanted.isThere() && !waiter->wanted.isInVain()) return false;
      const std::lock_guard guard(mutex_);
      waiter->isDone = true;
      waiter->woken.notify_one();
      return true;
    });
    lock.lock();
    return ended != 0;
  }

  std::mutex mutex_;
  std::vector<Waiter*> arrivals_;
  Waiter* polling_ = nullptr;
  /// Used only by the task that polls.
  std::vector<Waiter*> watched_;
};

void waitHere(const Wanted& wanted) {
  // Where every task has a core, most waits are shorter than a sleep.
  constexpr int kSpins = 2000;
  for (int spin = 0; spin < kSpins && activeThreadCount() <= toy_cpu_count() + 1; ++spin) {
    if (wanted.isThere()) return;
    std::this_thread::yield();
  }
  immortal<Poller>().wait(wanted);
  abandonIfFailed();
}

}  // namespace

/// Returns once the bits of `mask` in the `bytes` at `place` have been seen to equal those of `bits`.
// NOLINTNEXTLINE(readability-identifier-naming): a C symbol
extern "C" void toy_wait_for(void* place, int64_t bytes, uint64_t bits, uint64_t mask) {
  abi::toy_wait();
  if (isFar(addressOf(place))) {
    const Address address = addressOf(place);
    refreshCopies({address, address + bytes});
    return runOn(nodeOfLocale(homeOf(address).locale),
                 [=] { waitHere({pointerTo(homeOf(address).place), bytes, bits, mask}); });
  }
  waitHere({place, bytes, bits, mask});
}

}  // namespace toy

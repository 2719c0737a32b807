// Finds the fastest of a loop's kernels, which all give the same bits, by timing each on a real launch.

#include "runtime/device/kernel_trials.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/device/gpu.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

constexpr size_t kMostRivals = 3;
/// A rival must gain this much, since launches of one size class differ and short ones are hard to time.
constexpr double kLeastGain = 0.04;
constexpr double kClockError = 1.5e-6;
/// Kernels that take less are timed up to this many times.
constexpr double kShortSeconds = 200e-6;
constexpr size_t kShortRounds = 2;
constexpr double kCloseRatio = 1.1;

/// Where the next launch of this thread is to leave its time, or null.
thread_local std::atomic<double>* pendingTime = nullptr;

/// The trials of one loop for one size class. The cost model's favourite runs first, and again last if it
/// seems to have lost: work that shrinks from launch to launch must not decide.
class Contest {
 public:
  explicit Contest(uint64_t suitable) {
    for (; suitable != 0; suitable &= suitable - 1) kernels_.push_back(std::countr_zero(suitable));
    // The last is the simplest, which is what saves a misjudged loop.
    if (kernels_.size() > kMostRivals) kernels_.erase(kernels_.begin() + kMostRivals - 1, kernels_.end() - 1);
    for (std::atomic<double>& time : seconds_) time = std::numeric_limits<double>::infinity();
  }

  int32_t next() {
    if (isOver_) return kernels_[leader()];
    if (turns_.empty()) planTurns();
    if (isOver_) return kernels_[leader()];
    const size_t entrant = turns_.back();
    turns_.pop_back();
    pendingTime = &seconds_[entrant];
    return kernels_[entrant];
  }

 private:
  /// Short kernels that are close to the best so far are timed again.
  void planTurns() {
    if (rounds_ != 0) beginUsing(gpuAt(currentTask.locale)).queue().finish();
    const double best = seconds_[leader()];
    const bool isShort = best < kShortSeconds && rounds_ < kShortRounds;
    for (size_t entrant = kernels_.size(); entrant-- > 1;) {
      if (rounds_ == 0 || (isShort && seconds_[entrant] < (best * kCloseRatio) + kClockError))
        turns_.push_back(entrant);
    }
    const bool needsSecondChance = rounds_ == 1 && leader() != 0;
    if (needsSecondChance || rounds_ == 0 ||
        (!turns_.empty() && seconds_[0] < (best * kCloseRatio) + kClockError))
      turns_.push_back(0);
    isOver_ = turns_.empty() || (turns_.size() == 1 && !needsSecondChance);
    ++rounds_;
  }

  size_t leader() const {
    size_t best = 0;
    for (size_t rival = 1; rival < kernels_.size(); ++rival) {
      if (seconds_[rival] < (seconds_[best] * (1 - kLeastGain)) - kClockError) best = rival;
    }
    return best;
  }

  std::vector<int32_t> kernels_;
  /// The least that each has taken.
  std::atomic<double> seconds_[kMostRivals];
  /// Who is still to run in this round, the last first.
  std::vector<size_t> turns_;
  size_t rounds_ = 0;
  bool isOver_ = false;
};

}  // namespace

struct abi::KernelTrials {
  std::mutex mutex;
  std::map<std::tuple<int32_t, uint64_t, int64_t>, Contest> contests;
};

int32_t abi::toy_choose_kernel(KernelTrials** trials, uint64_t suitable, int64_t sizeClass) {
  if (std::has_single_bit(suitable)) return std::countr_zero(suitable);
  const std::atomic_ref slot(*trials);
  if (slot.load() == nullptr) {
    auto fresh = std::make_unique<KernelTrials>();
    if (KernelTrials* none = nullptr; slot.compare_exchange_strong(none, fresh.get()))
      std::ignore = fresh.release();
  }
  KernelTrials& known = *slot.load();
  const std::lock_guard lock(known.mutex);
  return known.contests.try_emplace({currentTask.locale, suitable, sizeClass}, suitable).first->second.next();
}

KernelTimer withTrial(KernelTimer other) {
  std::atomic<double>* least = std::exchange(pendingTime, nullptr);
  if (least == nullptr) return other;
  return [least, other = std::move(other)](double start, double seconds) {
    *least = std::min(least->load(), seconds);
    if (other) other(start, seconds);
  };
}

}  // namespace toy

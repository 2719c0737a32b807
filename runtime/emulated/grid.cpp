#include "runtime/emulated/grid.h"

#include <setjmp.h>  // NOLINT(modernize-deprecated-headers): POSIX
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "runtime/device/device.h"
#include "runtime/emulated/race_check.h"
#include "runtime/emulated/stack_switch.h"
#include "runtime/kernel_support/platform.h"
#include "runtime/memory/mapping.h"
#include "runtime/process/program.h"
#include "runtime/process/signals.h"
#include "runtime/services.h"
#include "runtime/tasks/thread_team.h"

namespace toy {
namespace {

constexpr size_t kLanes = 32;
/// A GPU's limit, so that a kernel that passes it fails here too. The rest keeps the tops of the stacks from
/// sharing cache sets.
constexpr size_t kStackBytes = abi::kMaxFrameBytes + 320;
/// Lies below the stack of a block's first thread, which runs first. A frame is not probed, so this is large.
constexpr size_t kGuardBytes = size_t{64} << 20;
constexpr std::chrono::milliseconds kTimeWorthATeam(1);

void setCoordinates(int32_t (&coordinates)[3], int64_t number, const int32_t (&sizes)[3]) {
  coordinates[0] = static_cast<int32_t>(number % sizes[0]);
  coordinates[1] = static_cast<int32_t>(number / sizes[0] % sizes[1]);
  coordinates[2] = static_cast<int32_t>(number / sizes[0] / sizes[1]);
}

struct Stack {
  const void* bottom = nullptr;
  size_t size = 0;
};

// AddressSanitizer must be told of each change of stack.
#ifdef __SANITIZE_ADDRESS__
void announceSwitch(Stack to) { __sanitizer_start_switch_fiber(nullptr, to.bottom, to.size); }
void confirmSwitch(Stack& from) { __sanitizer_finish_switch_fiber(nullptr, &from.bottom, &from.size); }
#else
void announceSwitch(Stack /*to*/) {}
void confirmSwitch(Stack& /*from*/) {}
#endif

enum class Status : uint8_t { Ready, AtWarpBarrier, AtBarrier, Ended };

/// What a lane gives to an operation of its warp.
using Offer = std::array<uint64_t, 3>;
using Offers = std::array<Offer, kLanes>;

struct Fiber {
  abi::EmulatedThread thread;
  SuspendedStack context;
  Status status;
};

/// Runs blocks on one CPU thread, one at a time.
class BlockRunner {
 public:
  RaceCheck races;

  void prepare(const abi::Launch& launch) {
    launch_ = &launch;
    races.beginLaunch();
    const uint32_t flags = launch.kernel->flags;
    shared_.resize(launch.kernel->sharedBytes + launch.sharedBytes);
    fibers_.resize(countOf(launch.block));
    for (size_t i = 0; i < fibers_.size(); ++i) {
      abi::EmulatedThread& thread = fibers_[i].thread;
      setCoordinates(thread.thread, static_cast<int64_t>(i), launch.block);
      std::copy_n(launch.block, 3, thread.blockSize);
      std::copy_n(launch.grid, 3, thread.gridSize);
      thread.shared = shared_.data();
    }
    usesFibers_ = (flags & abi::kSynchronizes) != 0;
    stackBytes_ = kStackBytes + ((flags & abi::kRecurses) != 0 ? kRecursionStackBytes : 0);
    stackCount_ = usesFibers_ ? fibers_.size() : 1;
    const size_t bytes = kGuardBytes + (stackCount_ * stackBytes_);
    if (stacks_ && stacks_->span().size() >= bytes) return;
    stacks_.emplace(bytes, PROT_NONE);
    protect({guard().end, stacks_->span().end}, PROT_READ | PROT_WRITE);
  }

  Span guard() const { return {stacks_->span().begin, stacks_->span().begin + kGuardBytes}; }
  int64_t threadNumber() const { return (block_ * std::ssize(fibers_)) + static_cast<int64_t>(current_); }

  void run(int64_t block) {
    block_ = block;
    current_ = 0;
    int32_t coordinates[3];
    setCoordinates(coordinates, block, launch_->grid);
    for (Fiber& fiber : fibers_) {
      std::copy_n(coordinates, 3, fiber.thread.block);
      fiber.context = nullptr;
      fiber.status = Status::Ready;
    }
    std::fill(shared_.begin(), shared_.end(), kPoison);
    races.beginBlock(block, {addressOf(shared_.data()), addressOf(shared_.data()) + shared_.size()});
    usesFibers_ ? runFibers() : resume(fibers_[0]);
  }

  void suspend(Status status) {
    fibers_[current_].status = status;
    announceSwitch(schedulerStack_);
    scheduler_ = toy_switch_stack(scheduler_, nullptr).from;
    confirmSwitch(schedulerStack_);
  }

  [[noreturn]] void endThread() {
    if (!usesFibers_) _longjmp(nextThread_, 1);
    suspend(Status::Ended);
    __builtin_unreachable();
  }

  /// Waits for the warp's other threads, and returns what each gave. One that did not gave zeros.
  const Offers& exchange(const Offer& own) {
    offered_[lane()] = own;
    suspend(Status::AtWarpBarrier);
    return exchanged_;
  }

  size_t lane() const { return current_ % kLanes; }
  size_t warp() const { return current_ / kLanes; }

  /// Whether the address is in the threads' own variables or local arrays, which they take turns to use.
  bool isPrivate(Address address) const {
    const auto& header = *static_cast<const abi::KernelHeader*>(launch_->parameters);
    const Address pool = addressOf(header.locals);
    return stacks_->span().contains(address) ||
           Span{pool, pool + (header.threadCount * header.localBytes)}.contains(address);
  }

 private:
  void runThread() const { launch_->kernel->emulated(launch_->parameters, &fibers_[current_].thread); }

  /// Threads that never wait share the first one's fiber.
  void runInTurn() {
    if (_setjmp(nextThread_) != 0) ++current_;
    for (; current_ < fibers_.size(); ++current_) runThread();
    current_ = 0;
  }

  /// Each warp runs as far as it can before the next starts, which exposes a missing barrier.
  void runFibers() {
    do {
      for (size_t first = 0; first < fibers_.size(); first += kLanes) {
        const std::span warp = std::span(fibers_).subspan(first, std::min(kLanes, fibers_.size() - first));
        do {
          for (current_ = first; current_ < first + warp.size(); ++current_) resume(fibers_[current_]);
          exchanged_ = std::exchange(offered_, {});
          races.passWarpBarrier();
        } while (release(warp, Status::AtWarpBarrier));
      }
      races.passBarrier();
    } while (release(fibers_, Status::AtBarrier));
  }

  void resume(Fiber& fiber) {
    if (fiber.status != Status::Ready) return;
    auto* const bottom = stacks_->data() + kGuardBytes + ((current_ % stackCount_) * stackBytes_);
    if (fiber.context == nullptr) fiber.context = prepareStack(bottom + stackBytes_, start);
    Stack stack{bottom, stackBytes_};
    announceSwitch(stack);
    fiber.context = toy_switch_stack(fiber.context, this).from;
    confirmSwitch(stack);
  }

  [[noreturn]] static void start(StackSwitch arrival) {
    BlockRunner& runner = *static_cast<BlockRunner*>(arrival.data);
    confirmSwitch(runner.schedulerStack_);
    runner.scheduler_ = arrival.from;
    runner.usesFibers_ ? runner.runThread() : runner.runInTurn();
    runner.suspend(Status::Ended);
    __builtin_unreachable();
  }

  static bool release(std::span<Fiber> fibers, Status waiting) {
    bool any = false;
    for (Fiber& fiber : fibers) {
      if (fiber.status != waiting) continue;
      fiber.status = Status::Ready;
      any = true;
    }
    return any;
  }

  const abi::Launch* launch_ = nullptr;
  std::vector<unsigned char> shared_;
  std::vector<Fiber> fibers_;
  int64_t block_ = 0;
  size_t current_ = 0;
  bool usesFibers_ = false;
  jmp_buf nextThread_{};
  SuspendedStack scheduler_ = nullptr;
  Stack schedulerStack_;
  std::optional<Mapping> stacks_;
  size_t stackBytes_ = 0;
  size_t stackCount_ = 0;
  Offers offered_{};
  Offers exchanged_{};
};

thread_local constinit BlockRunner* activeRunner = nullptr;

}  // namespace

void runGrid(const abi::Launch& launch) {
  using Clock = std::chrono::steady_clock;
  const auto& header = *static_cast<const abi::KernelHeader*>(launch.parameters);
  const int64_t blockThreads = countOf(launch.block);
  // The blocks of other waves would do nothing.
  const int64_t blocks =
      std::min(countOf(launch.grid),
               header.threadCount == 0 ? INT64_MAX
                                       : ((header.firstThread + header.threadCount - 1) / blockThreads) + 1);
  std::atomic<int64_t> nextBlock = header.firstThread / blockThreads;
  const auto runUntil = [&](Clock::time_point deadline) {
    handleFaultsOnThisThread();
    thread_local BlockRunner runner;
    runner.prepare(launch);
    activeRunner = &runner;
    for (int64_t block = 0; Clock::now() < deadline && (block = nextBlock++) < blocks;) runner.run(block);
    activeRunner = nullptr;
  };
  runUntil(program().checksRaces != 0 ? Clock::time_point::max() : Clock::now() + kTimeWorthATeam);
  if (nextBlock < blocks) runOnTeam(toy_cpu_count(), [&](int, int) { runUntil(Clock::time_point::max()); });
}

bool isInEmulatedKernel() { return activeRunner != nullptr; }

std::string_view describeEmulatedFault(const void* address) {
  return activeRunner->guard().contains(addressOf(address))
             ? "a kernel's thread needs more than the 512 KiB that a GPU allows for its variables"
             : "a kernel accessed memory that the GPU does not have";
}

int64_t abi::toy_emulated_note_access(uint64_t address, int64_t bytes, int64_t alignment, RaceAccess access,
                                      int32_t site, int64_t iteration) {
  if (activeRunner->isPrivate(address)) return -1;
  const std::optional<RaceCheck::Use> rival = activeRunner->races.note(
      {address, address + bytes}, alignment, access, site, iteration, activeRunner->warp());
  return rival ? (2 * int64_t{rival->site}) + (rival->writes ? 1 : 0) : -1;
}

void abi::toy_emulated_forget_accesses(uint64_t address, int64_t bytes) {
  activeRunner->races.forget({address, address + bytes});
}

void abi::toy_emulated_barrier() { activeRunner->suspend(Status::AtBarrier); }

void abi::toy_emulated_warp_barrier() { activeRunner->suspend(Status::AtWarpBarrier); }

uint64_t abi::toy_emulated_shuffle(uint64_t value, int32_t lane) {
  return activeRunner->exchange({value})[static_cast<size_t>(lane) % kLanes][0];
}

uint32_t abi::toy_emulated_ballot(uint32_t vote) {
  uint32_t votes = 0;
  for (const Offer& offer : activeRunner->exchange({uint64_t{vote} << activeRunner->lane()}))
    votes |= offer[0];
  return votes;
}

void abi::toy_emulated_matrix_step(double* sums, double upper, double lower, double right) {
  constexpr size_t kDepth = 4;
  const size_t lane = activeRunner->lane();
  const Offers& offers = activeRunner->exchange(std::bit_cast<Offer>(std::array{upper, lower, right}));
  for (size_t sum = 0; sum < 4; ++sum) {
    const size_t column = (lane % kDepth * 2) + (sum % 2);
    for (size_t step = 0; step < kDepth; ++step) {
      sums[sum] = std::fma(std::bit_cast<double>(offers[lane - (lane % kDepth) + step][sum / 2]),
                           std::bit_cast<double>(offers[(column * kDepth) + step][2]), sums[sum]);
    }
  }
}

void platform::exitThread() { activeRunner->endThread(); }

void platform::backOff() { std::this_thread::yield(); }

uint32_t platform::threadSlot() { return static_cast<uint32_t>(omp_get_thread_num()); }

int64_t platform::threadNumber() { return activeRunner->threadNumber(); }

uint64_t platform::lowerAtomically(uint64_t* place, uint64_t value) {
  const std::atomic_ref lowest(*place);
  uint64_t old = lowest;
  while (value < old && !lowest.compare_exchange_weak(old, value)) continue;
  return old;
}

}  // namespace toy

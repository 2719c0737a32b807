#include "runtime/process/signals.h"

#include <dlfcn.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): POSIX
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <mutex>
#include <utility>

#include "runtime/device/kernel_log.h"
#include "runtime/emulated/grid.h"
#include "runtime/memory/audit.h"
#include "runtime/memory/host_access.h"
#include "runtime/memory/mapping.h"
#include "runtime/process/failure.h"
#include "runtime/process/recovery.h"
#include "runtime/process/stack_overflow.h"
#include "runtime/process/threads.h"

namespace toy {
namespace {

/// The handler calls the driver, and may run emulated kernels.
constexpr size_t kSignalStackBytes = size_t{8} << 20;
/// How far from the stack pointer a frame that does not fit may fault.
constexpr intptr_t kRedZoneBytes = 4096;
constexpr intptr_t kLargestFrameBytes = intptr_t{1} << 20;
constexpr greg_t kWriteFaultBit = 2;

/// These mean nothing for SIGSEGV. They mark the handler of any copy of this runtime: each library has its
/// own.
constexpr int kRuntimeMark = SA_NOCLDSTOP | SA_NOCLDWAIT;
/// Given this in place of a signal, such a handler stores the action that it passes faults on to.
constexpr int kAskForNext = 0;

/// A library cannot keep a later handler from displacing its own, so it installs another in front. The later
/// one will pass faults on to, or put back, the one that it displaced: so each has its own address and
/// successor.
constexpr size_t kHandlerCount = 8;
/// What gets the faults that are not ours. The rest of an executable takes the first for the action of
/// SIGSEGV.
std::array<struct sigaction, kHandlerCount> foreignActions;
std::atomic<size_t> installedCount;

/// The C library's `sigaction`, which the one below hides.
int setSystemAction(int number, const struct sigaction* action, struct sigaction* previous) {
  static auto* const kFunction = reinterpret_cast<decltype(&setSystemAction)>(dlsym(RTLD_NEXT, "sigaction"));
  return kFunction(number, action, previous);
}

int setAction(int number, const struct sigaction* action, struct sigaction* previous) {
  if (number != SIGSEGV || installedCount == 0) return setSystemAction(number, action, previous);
  struct sigaction& foreign = foreignActions[installedCount - 1];
  const struct sigaction old = foreign;
  if (action != nullptr) foreign = *action;
  if (previous != nullptr) *previous = old;
  return 0;
}

sighandler_t setHandler(int number, sighandler_t handler, int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return setAction(number, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

bool hasHandler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

/// SIGSEGV itself stays unblocked, since the handler may leave by `longjmp`.
void callHandler(struct sigaction& foreign, siginfo_t* info, void* context) {
  struct sigaction action = foreign;
  if ((action.sa_flags & SA_RESETHAND) != 0) foreign = {};
  sigdelset(&action.sa_mask, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(SIGSEGV, info, context)
                                      : action.sa_handler(SIGSEGV);
}

class SignalStack {
 public:
  SignalStack() : memory_(kSignalStackBytes, PROT_READ | PROT_WRITE) { useIfLarger(); }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (current().ss_sp == memory_.data()) sigaltstack(&none, nullptr);
  }

  void useIfLarger() const {
    const stack_t stack{.ss_sp = memory_.data(), .ss_flags = 0, .ss_size = kSignalStackBytes};
    if (current().ss_size < kSignalStackBytes) sigaltstack(&stack, nullptr);
  }

 private:
  static stack_t current() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    return stack;
  }

  Mapping memory_;
};

const SignalStack& ownSignalStack() {
  thread_local const SignalStack stack;
  return stack;
}

void handleFault(struct sigaction& foreign, int number, siginfo_t* info, void* context) {
  if (number == kAskForNext) {
    *static_cast<struct sigaction*>(context) = foreign;
    return;
  }
  const greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const bool wasSent = info->si_code <= 0;
  if (!wasSent) {
    if (isInEmulatedKernel()) abortProgram(describeEmulatedFault(info->si_addr));
    const int savedError = errno;
    if (resolveFault(info->si_addr, (registers[REG_ERR] & kWriteFaultBit) != 0)) {
      // A library cannot unwind from just anywhere, so its call finds the failure at its next wait.
      if (!isLibrary) reportKernelFailure();
      errno = savedError;
      return;
    }
    const intptr_t aboveStackPointer = reinterpret_cast<intptr_t>(info->si_addr) - registers[REG_RSP];
    const bool runsProgram = !isLibrary || currentTask.recovery != nullptr;
    if (runsProgram && aboveStackPointer >= -kRedZoneBytes && aboveStackPointer < kLargestFrameBytes)
      reportStackOverflow(registers[REG_RSP]);
    if (runsProgram && isAuditing && !hasHandler(foreign))
      abortProgram("heap check: the program followed a bad pointer, perhaps one in freed memory");
  }
  if (hasHandler(foreign)) return callHandler(foreign, info, context);
  if (wasSent && foreign.sa_handler == SIG_IGN) return;
  // Returning repeats the fault, which now ends the process.
  setSystemAction(number, &foreign, nullptr);
  if (wasSent) raise(number);
}

constexpr auto kHandlers = []<size_t... Index>(std::index_sequence<Index...>) {
  return std::array{+[](int number, siginfo_t* info, void* context) {
    handleFault(foreignActions[Index], number, info, context);
  }...};
}(std::make_index_sequence<kHandlerCount>());

/// Whether `action` is ours, or leads to ours through those of other libraries alone.
bool reachesOwnHandler(struct sigaction action) {
  while (hasHandler(action) && (action.sa_flags & kRuntimeMark) == kRuntimeMark) {
    if (std::ranges::find(kHandlers, action.sa_sigaction) != kHandlers.end()) return true;
    action.sa_sigaction(kAskForNext, nullptr, &action);
  }
  return false;
}

void installHandler() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  struct sigaction current{};
  setSystemAction(SIGSEGV, nullptr, &current);
  if (reachesOwnHandler(current)) return;
  size_t index = 0;
  while (index < std::min(installedCount.load(), kHandlerCount - 1) &&
         foreignActions[index].sa_handler != current.sa_handler)
    ++index;
  foreignActions[index] = current;
  struct sigaction action{};
  action.sa_sigaction = kHandlers[index];
  // Reporting a kernel's failure from the handler reads its strings, which may fault in turn.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | kRuntimeMark;
  setSystemAction(SIGSEGV, &action, nullptr);
  installedCount = std::max(installedCount.load(), index + 1);
}

}  // namespace

void handleFaultsOnThisThread() {
  if (installedCount == 0) installHandler();
  ownSignalStack();
  registerThisThread();
}

void keepFaultHandlerFirst() {
  static std::atomic<sighandler_t> lastSeen;
  static std::atomic<uint64_t> changes;
  thread_local constinit uint64_t seenChanges = 0;
  struct sigaction current{};
  setSystemAction(SIGSEGV, nullptr, &current);
  if (current.sa_handler != lastSeen) {
    installHandler();
    setSystemAction(SIGSEGV, nullptr, &current);
    lastSeen = current.sa_handler;
    ++changes;
  }
  // Whoever installs a handler may bring a signal stack too small for ours.
  if (std::exchange(seenChanges, changes) != changes) ownSignalStack().useIfLarger();
}

}  // namespace toy

// These stand in for the C library's, so that a handler that C installs later does not displace ours.
// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

int sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
  return toy::setAction(number, action, previous);
}

sighandler_t signal(int number, sighandler_t handler) noexcept {
  return toy::setHandler(number, handler, SA_RESTART);
}

/// What `signal` means in strict ISO C.
sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return toy::setHandler(number, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

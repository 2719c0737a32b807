#include "runtime/process/signals.h"

#include <signal.h>  // NOLINT(modernize-deprecated-headers): POSIX
#include <sys/mman.h>
#include <ucontext.h>

#include <cerrno>
#include <cstdint>
#include <mutex>

#include "runtime/device/kernel_log.h"
#include "runtime/emulated/grid.h"
#include "runtime/memory/audit.h"
#include "runtime/memory/host_access.h"
#include "runtime/memory/mapping.h"
#include "runtime/process/failure.h"

namespace toy {
namespace {

/// The handler calls the driver, and may run emulated kernels.
constexpr size_t kSignalStackBytes = size_t{8} << 20;
/// How far from the stack pointer a frame that does not fit may fault.
constexpr intptr_t kRedZoneBytes = 4096;
constexpr intptr_t kLargestFrameBytes = intptr_t{1} << 20;
constexpr greg_t kWriteFaultBit = 2;

struct sigaction previousAction;

class SignalStack {
 public:
  SignalStack() : memory_(kSignalStackBytes, PROT_READ | PROT_WRITE) {
    const stack_t stack{.ss_sp = memory_.data(), .ss_flags = 0, .ss_size = kSignalStackBytes};
    sigaltstack(&stack, &previous_);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() { sigaltstack(&previous_, nullptr); }

 private:
  Mapping memory_;
  stack_t previous_{};
};

void handleFault(int number, siginfo_t* info, void* context) {
  const greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const bool wasSent = info->si_code <= 0;
  if (!wasSent) {
    if (isInEmulatedKernel()) abortProgram("a kernel accessed memory that the GPU does not have");
    const int savedError = errno;
    if (resolveFault(info->si_addr, (registers[REG_ERR] & kWriteFaultBit) != 0)) {
      reportKernelFailure();
      errno = savedError;
      return;
    }
    const intptr_t aboveStackPointer = reinterpret_cast<intptr_t>(info->si_addr) - registers[REG_RSP];
    if (aboveStackPointer >= -kRedZoneBytes && aboveStackPointer < kLargestFrameBytes)
      abortProgram("stack overflow: the recursion is too deep ('ulimit -s' sets the stack's size)");
    if (isAuditing)
      abortProgram("heap check: the program followed a bad pointer, perhaps one in freed memory");
  }
  // Returning repeats the fault, this time for whoever had the signal before.
  sigaction(number, &previousAction, nullptr);
  if (wasSent) raise(number);
}

void installHandler() {
  struct sigaction action{};
  action.sa_sigaction = handleFault;
  // Reporting a kernel's failure from the handler reads its strings, which may fault in turn.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  sigaction(SIGSEGV, &action, &previousAction);
}

}  // namespace

void handleFaultsOnThisThread() {
  static std::once_flag installed;
  std::call_once(installed, installHandler);
  thread_local const SignalStack stack;
}

}  // namespace toy

#include "runtime/nodes/shared_stack.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/memory/mapping.h"
#include "runtime/nodes/address_space.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"

namespace toy {
namespace {

constexpr size_t kGuardBytes = size_t{1} << 20;
constexpr size_t kLargestStackBytes = size_t{1} << 28;

class Stacks {
 public:
  Stacks() {
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    slotBytes_ = roundUp(std::min<size_t>(limit.rlim_cur, kLargestStackBytes), kPageBytes) + kGuardBytes;
  }

  Span take() {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      const Span stack = spare_.back();
      spare_.pop_back();
      return stack;
    }
    const Span stack = slot(made_);
    if (stack.end > ownStackZone().end) abortProgram("too many tasks are running at once on one locale");
    protect(stack, PROT_READ | PROT_WRITE);
    ++made_;
    return stack;
  }

  void give(Span stack) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(stack);
  }

  Span around(Address address) const {
    const size_t number = (address - ownStackZone().begin) / slotBytes_;
    return number < made_ && slot(number).contains(address) ? slot(number) : Span{};
  }

 private:
  Span slot(size_t number) const {
    const Address begin = ownStackZone().begin + (number * slotBytes_);
    return {begin + kGuardBytes, begin + slotBytes_};
  }

  size_t slotBytes_;
  std::atomic<size_t> made_ = 0;
  std::mutex mutex_;
  std::vector<Span> spare_;
};

struct OwnStack {
  OwnStack() = default;
  OwnStack(const OwnStack&) = delete;
  OwnStack& operator=(const OwnStack&) = delete;
  ~OwnStack() { immortal<Stacks>().give(span); }

  const Span span = immortal<Stacks>().take();
};

/// Null unless the thread is on its shared stack.
thread_local constinit const std::function<void()>* currentWork = nullptr;

}  // namespace

void switchToSharedStack(const std::function<void()>& work) {
  if (currentWork != nullptr) return work();
  thread_local const OwnStack stack;
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = pointerTo(stack.span.begin), .ss_flags = 0, .ss_size = stack.span.size()};
  callee.uc_link = &caller;
  makecontext(&callee, [] { (*currentWork)(); }, 0);
  currentWork = &work;
  swapcontext(&caller, &callee);
  currentWork = nullptr;
}

Span sharedStackAround(Address address) {
  return ownStackZone().contains(address) ? immortal<Stacks>().around(address) : Span{};
}

}  // namespace toy

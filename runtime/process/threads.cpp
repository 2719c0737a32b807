#include "runtime/process/threads.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

#include "runtime/memory/mapping.h"
#include "runtime/nodes/shared_stack.h"
#include "runtime/process/program.h"

namespace toy {
namespace {

struct OwnThread {
  pthread_t handle;
  /// Empty until it is needed: finding the main thread's is slow.
  Span stack;
};

struct Registry {
  std::mutex mutex;
  std::map<pid_t, OwnThread> threads;
};

struct ExitGate {
  std::shared_mutex mutex;
  std::once_flag closing;
};

class Registration {
 public:
  Registration() {
    const std::lock_guard lock(registry_.mutex);
    registry_.threads[id_] = {pthread_self(), {}};
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    const std::lock_guard lock(registry_.mutex);
    registry_.threads.erase(id_);
  }

 private:
  Registry& registry_ = immortal<Registry>();
  const pid_t id_ = threadId();
};

Span stackOf(pthread_t thread) {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  size_t bytes = 0;
  if (pthread_getattr_np(thread, &attributes) != 0) return {};
  pthread_attr_getstack(&attributes, &bottom, &bytes);
  pthread_attr_destroy(&attributes);
  return {addressOf(bottom), addressOf(bottom) + bytes};
}

bool isDriverThread(const std::filesystem::path& thread) {
  std::string name;
  std::ifstream(thread / "comm") >> name;
  return name.starts_with("cuda");
}

/// The system gives `running`, or the number of a system call and its arguments. Where it gives nothing, the
/// thread has ended or cannot be seen.
bool isBusy(const std::filesystem::path& thread) {
  std::string call;
  std::string argument;
  std::ifstream state(thread / "syscall");
  if (!(state >> call)) return false;
  constexpr int kTimeLimitPosition = 4;
  for (int position = 0; position < kTimeLimitPosition; ++position) state >> argument;
  return call != std::to_string(SYS_futex) || argument != "0x0";
}

}  // namespace

int threadId() { return static_cast<int>(syscall(SYS_gettid)); }

void registerThisThread() { thread_local const Registration registration; }

void widenThreadStacks() {
  constexpr size_t kUsualBytes = size_t{8} << 20;
  constexpr size_t kPlenty = size_t{256} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return;
  pthread_attr_t attributes;
  pthread_getattr_default_np(&attributes);
  pthread_attr_setstacksize(&attributes, addressLimit() ? kUsualBytes : kPlenty);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

std::shared_lock<std::shared_mutex> holdOffExit() { return std::shared_lock(immortal<ExitGate>().mutex); }

void prepareForExit() {
  std::call_once(immortal<ExitGate>().closing, [] { immortal<ExitGate>().mutex.lock(); });
}

Span stackAround(Address address) {
  if (nodeCount > 1) return sharedStackAround(address);
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  for (auto& [id, thread] : registry.threads) {
    if (thread.stack.isEmpty()) thread.stack = stackOf(thread.handle);
    if (thread.stack.contains(address)) return thread.stack;
  }
  return {};
}

bool hasBusyForeignThread() {
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  std::error_code error;
  for (std::filesystem::directory_iterator next("/proc/self/task", error), end; next != end;
       next.increment(error)) {
    const std::filesystem::path& thread = next->path();
    if (!registry.threads.contains(std::stoi(thread.filename())) && !isDriverThread(thread) && isBusy(thread))
      return true;
  }
  return false;
}

}  // namespace toy

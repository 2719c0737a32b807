#include "runtime/process/debugger.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace toy {
namespace {

using Text = std::array<char, 4096>;

Text startOf(const char* path) {
  Text text{};
  if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    if (read(file, text.data(), text.size() - 1) < 0) text[0] = '\0';
    close(file);
  }
  return text;
}

/// Its process id, or 0.
long findTracer() {
  constexpr const char* kField = "TracerPid:";
  const Text status = startOf("/proc/self/status");
  const char* field = std::strstr(status.data(), kField);
  return field != nullptr ? std::strtol(field + std::strlen(kField), nullptr, 10) : 0;
}

}  // namespace

bool isBeingDebugged() {
  static const bool isTraced = findTracer() != 0;
  return isTraced;
}

void stopInDebugger() {
  const long tracer = findTracer();
  if (tracer == 0) return;
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/proc/%ld/comm", tracer);
  // Any other tracer would pass the signal on, and so change the exit status.
  const Text name = startOf(path.data());
  if (std::strstr(name.data(), "gdb") != nullptr || std::strstr(name.data(), "lldb") != nullptr)
    std::raise(SIGTRAP);
}

}  // namespace toy

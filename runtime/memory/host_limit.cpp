#include "runtime/memory/host_limit.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <mutex>

#include "runtime/memory/mapping.h"
#include "runtime/process/cgroups.h"
#include "runtime/process/program.h"

namespace toy {
namespace {

using std::filesystem::path;

/// Stands for no limit, and leaves room to add.
constexpr size_t kUnlimited = SIZE_MAX / 4;
/// For the stacks, buffers and tables that grow between two measurements.
constexpr size_t kReserveBytes = size_t{8} << 20;
constexpr size_t kReserveFraction = 256;

/// A missing file, or `max`, sets no limit.
size_t limitIn(const path& file) {
  size_t bytes = 0;
  return std::ifstream(file) >> bytes ? std::min(bytes, kUnlimited) : kUnlimited;
}

struct MachineMemory {
  MachineMemory() {
    struct sysinfo info{};
    sysinfo(&info);
    swapBytes = info.totalswap * info.mem_unit;
    bytes = (info.totalram * info.mem_unit) + swapBytes;
  }

  size_t swapBytes;
  size_t bytes;
};

struct Limits {
  Limits() : machine(machineMemoryBytes()), group(cgroupLimit("/", MachineMemory().swapBytes)) {
    if (group.bytes >= machine) group = {};
    if (const std::optional<int64_t> chosen = countFromEnvironment("TOY_MEMORY_LIMIT");
        chosen && static_cast<size_t>(*chosen) < group.bytes)
      group = {static_cast<size_t>(*chosen), {}};
  }

  size_t machine;
  MemoryLimit group;
};

size_t ownAnonymousBytes() {
  size_t resident = 0;
  size_t shared = 0;
  std::ifstream("/proc/self/statm") >> resident >> resident >> shared;
  return (resident - shared) * kPageBytes;
}

struct Claims {
  std::mutex mutex;
  size_t bytes = 0;
  /// How much more may be claimed before the use of memory is measured. A small program reads no file.
  size_t unmeasuredBytes = kReserveBytes;
};

}  // namespace

MemoryLimit cgroupLimit(const path& root, size_t swapBytes) {
  MemoryLimit memory{kUnlimited};
  size_t withSwap = kUnlimited;
  for (const path& folder : cgroupFolders(root, "memory")) {
    const size_t bytes = std::min(limitIn(folder / "memory.max"), limitIn(folder / "memory.limit_in_bytes"));
    if (bytes < memory.bytes) memory = {bytes, folder / "memory.stat"};
    swapBytes = std::min(swapBytes, limitIn(folder / "memory.swap.max"));
    withSwap = std::min(withSwap, limitIn(folder / "memory.memsw.limit_in_bytes"));
  }
  if (memory.bytes == kUnlimited) return {};
  return {std::min(memory.bytes + swapBytes, withSwap), memory.statistics};
}

size_t anonymousBytesUnder(const MemoryLimit& limit) {
  std::ifstream statistics(limit.statistics);
  size_t bytes = 0;
  for (std::string name; statistics >> name >> bytes;) {
    if (name == "anon" || name == "total_rss") return bytes;
  }
  return 0;
}

size_t machineMemoryBytes() { return MachineMemory().bytes; }

size_t hostMemoryLimit() { return std::min(immortal<Limits>().machine, immortal<Limits>().group.bytes); }

std::string describeLimit(size_t bytes) {
  const auto& [machine, group] = immortal<Limits>();
  if (bytes > machine) return {};
  if (const std::optional<size_t> addresses = addressLimit(); addresses && *addresses < group.bytes)
    return ", and 'ulimit -v' allows " + std::to_string(*addresses) + " in all";
  if (group.bytes >= machine) return {};
  return std::string(", and ") + (group.statistics.empty() ? "TOY_MEMORY_LIMIT" : "the process's cgroup") +
         " allows " + std::to_string(group.bytes) + " in all";
}

bool claimHostMemory(size_t bytes) {
  auto& claims = immortal<Claims>();
  const std::lock_guard lock(claims.mutex);
  if (bytes > claims.unmeasuredBytes) {
    const size_t limit = hostMemoryLimit();
    // Memory that is claimed may not have been touched yet.
    const size_t used =
        std::max({claims.bytes, ownAnonymousBytes(), anonymousBytesUnder(immortal<Limits>().group)});
    const size_t wanted = used + bytes + kReserveBytes + (limit / kReserveFraction);
    if (wanted > limit) return false;
    constexpr size_t kMeasurementsToLimit = 8;
    claims.unmeasuredBytes = bytes + ((limit - wanted) / kMeasurementsToLimit);
  }
  claims.unmeasuredBytes -= bytes;
  claims.bytes += bytes;
  return true;
}

void returnHostMemory(size_t bytes) {
  auto& claims = immortal<Claims>();
  const std::lock_guard lock(claims.mutex);
  claims.bytes -= bytes;
}

}  // namespace toy

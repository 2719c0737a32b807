#include "runtime/process/processors.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "runtime/process/cgroups.h"
#include "runtime/process/failure.h"

namespace toy {
namespace {

/// The compiler that links a program answers these, and an old one does not know the levels by name.
int32_t cpuLevel() {
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return 1;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return 2;
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? 4 : 3;
}

std::string nameOfLevel(int32_t level) { return level == 1 ? "x86-64" : "x86-64-v" + std::to_string(level); }

}  // namespace

void requireCpuLevel(int32_t level) {
  if (level <= cpuLevel()) return;
  abortProgram("this program was compiled for a newer CPU (" + nameOfLevel(level) +
               "); compile it with --target-cpu=" + nameOfLevel(cpuLevel()) + " to run it here");
}

std::optional<int32_t> cpuQuota(const std::filesystem::path& root) {
  std::optional<int32_t> tightest;
  for (const std::filesystem::path& folder : cgroupFolders(root, "cpu")) {
    // No quota is `max` in version 2, and -1 in version 1.
    int64_t time = 0;
    int64_t period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> time >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> time;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (time <= 0 || period <= 0) continue;
    tightest =
        static_cast<int32_t>(std::min<int64_t>(((time - 1) / period) + 1, tightest.value_or(INT32_MAX)));
  }
  return tightest;
}

}  // namespace toy

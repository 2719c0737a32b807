#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

/// What the machine's CPUs can do, and how many of them the process may use.
namespace toy {

/// Ends the program unless the CPU has this level of x86-64, from 1 to 4.
void requireCpuLevel(int32_t level);

/// The tightest quota of the process's cgroups, in CPUs and rounded up. `root` holds `proc` and `sys`.
std::optional<int32_t> cpuQuota(const std::filesystem::path& root);

}  // namespace toy

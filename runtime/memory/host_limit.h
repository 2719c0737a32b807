#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

/// How much of the host's memory the process may use before the system would kill it.
namespace toy {

struct MemoryLimit {
  size_t bytes = SIZE_MAX;
  /// The `memory.stat` of the cgroup that sets it, which counts the other processes there too.
  std::filesystem::path statistics;
};

/// The tightest limit of the process's cgroup and those above it, in version 1 or 2, with the swap that they
/// allow. `root` holds `proc` and `sys`.
MemoryLimit cgroupLimit(const std::filesystem::path& root, size_t swapBytes);
/// What the processes under that limit hold that the system cannot simply drop.
size_t anonymousBytesUnder(const MemoryLimit& limit);

/// With its swap.
size_t machineMemoryBytes();
/// The least of that, the cgroup's limit and TOY_MEMORY_LIMIT.
size_t hostMemoryLimit();
/// For an error: what kept `bytes` from being had, starting with a comma. Empty if it is the machine's size.
std::string describeLimit(size_t bytes);

/// Before memory is first touched. False if that would pass the limit.
[[nodiscard]] bool claimHostMemory(size_t bytes);
void returnHostMemory(size_t bytes);

}  // namespace toy

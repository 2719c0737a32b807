#pragma once

#include <span>
#include <vector>

#include "runtime/abi.h"
#include "runtime/memory/backing.h"

/// The parts of the shared heap that a launch's accesses stand for. The caller holds the heap's lock.
namespace toy {

inline std::span<const abi::Access> accessesOf(const abi::Launch& launch) {
  return {launch.accesses, static_cast<size_t>(launch.accessCount)};
}

inline bool hasPointer(const abi::Access& access) {
  return access.kind == abi::AccessKind::Range || access.kind == abi::AccessKind::Allocation;
}

/// For a Range or an Allocation: the stretch that the kernel may use.
Span spanUsedBy(const abi::Launch& launch, const abi::Access& access);

/// Appends whole arrays and pools, in a time that does not depend on what they hold.
void listWholeParts(const abi::Launch& launch, std::vector<Part>& parts);

/// Appends only what the kernel can reach, by following on the host every address that it could follow.
/// `variables` are the launch's copies of memory outside the heap.
void listReachableParts(const abi::Launch& launch, std::span<const Span> variables, std::vector<Part>& parts);

/// Whether any of those addresses is far. The launch's own pointers must not be.
bool reachesFarMemory(const abi::Launch& launch, std::span<const Span> variables);

}  // namespace toy

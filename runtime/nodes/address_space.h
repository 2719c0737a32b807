#pragma once

#include <atomic>
#include <optional>

#include "runtime/memory/span.h"
#include "runtime/nodes/node.h"

/// An address means the same on every node. Each node has a zone for its heap and its stacks, the first has
/// the program's globals too, and a distributed array has a window that stands for its pieces. Whatever a
/// node does not hold itself is *far*, and it reaches that through page_cache.h.
namespace toy {

/// Whether any address may be far. Generated code reads it too.
// NOLINTNEXTLINE(readability-identifier-naming): a C symbol
extern "C" std::atomic<bool> toy_has_far_memory;

/// For a program on several nodes, before it uses the heap.
void reserveZones();
/// Empty on one node, whose heap and stacks lie anywhere.
Span ownHeapZone();
Span ownStackZone();

/// Reserves them at first use.
Span windows();
bool isInWindow(Address address);

/// The node that holds an address outside the windows, unless it is one that no other node can reach.
std::optional<int32_t> sharedHolderOf(Address address);
inline int32_t holderOf(Address address) { return sharedHolderOf(address).value_or(thisNode); }
bool isGlobalVariable(Address address);

inline bool isFar(Address address) {
  return toy_has_far_memory.load(std::memory_order_relaxed) &&
         (isInWindow(address) || holderOf(address) != thisNode);
}

}  // namespace toy

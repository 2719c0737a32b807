#pragma once

#include <functional>

#include "runtime/memory/span.h"
#include "runtime/nodes/node.h"

/// A task's variables may be used from another node, so its frames must lie in its node's zone.
namespace toy {

void switchToSharedStack(const std::function<void()>& work);

/// Each thread has one such stack. `work` throws nothing.
template <typename Work>
void runOnSharedStack(Work work) {
  nodeCount == 1 ? work() : switchToSharedStack(work);
}

/// The usable part of this node's stack that holds `address`, or an empty span.
Span sharedStackAround(Address address);

}  // namespace toy

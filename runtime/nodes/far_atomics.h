#pragma once

namespace toy {

/// Carries out all that `toy_defer_far_atomic` has been given on this node, and waits.
void finishDeferredAtomics();

}  // namespace toy

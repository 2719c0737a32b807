#pragma once

#include <cstddef>

/// Changes of stack, for fibers that are never unwound. `swapcontext` would make a system call each time, and
/// Boost.Context is not an archive on every system, so programs would need it installed.
namespace toy {

using SuspendedStack = void*;

struct StackSwitch {
  /// The stack that has just been left.
  SuspendedStack from;
  void* data;
};

/// A stack that ends at `top` and calls `start`, which must not return, when it is first switched to.
SuspendedStack prepareStack(std::byte* top, void (*start)(StackSwitch));

/// Returns when some stack switches back to this one.
extern "C" StackSwitch toy_switch_stack(SuspendedStack to,
                                        void* data);  // NOLINT(readability-identifier-naming)

}  // namespace toy

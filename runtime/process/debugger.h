#pragma once

namespace toy {

/// Whether the program started under a debugger, or another tracer such as `strace`.
bool isBeingDebugged();

/// Hands control to the debugger, if there is one. Allocates nothing.
void stopInDebugger();

}  // namespace toy

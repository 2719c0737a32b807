#pragma once

#include <cstdint>

namespace toy {

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

/// A task that is inside may enter again. The monitor of an address is on the node that holds it.
void toy_monitor_enter(uint64_t address);
void toy_monitor_leave(uint64_t address);

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
